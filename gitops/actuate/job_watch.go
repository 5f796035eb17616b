package actuate

import (
	"cmp"
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// jobTimeout has room for a first reading of two weeks, which can take minutes.
const jobTimeout = 10 * time.Minute

var (
	jobKind     = batchv1.SchemeGroupVersion.WithKind("Job")
	cronJobKind = batchv1.SchemeGroupVersion.WithKind("CronJob")
)

// A jobSizer sizes suspended Jobs. It has one worker, so its maps need no lock.
type jobSizer struct {
	*reconciler
	jobs cache.Cache
	runs map[size.WorkloadID]earlierRuns
	// told holds what was last said of a Job that is left alone, so that it is said once.
	told map[client.ObjectKey]string
}

type earlierRuns struct {
	usage *recommend.Usage
	read  time.Time
}

// addJobs watches Jobs where snug may. The permission is the cluster's half of the opt-in.
func (r *reconciler) addJobs(ctx context.Context, mgr manager.Manager) error {
	err := cmp.Or(r.requireList(ctx, jobKind), r.requireList(ctx, cronJobKind))
	if apierrors.IsForbidden(err) {
		r.Log.Info("not watching Jobs; to size suspended ones, grant the permissions in docs/new-pods.md")
		return nil
	} else if err != nil {
		return err
	}
	j := &jobSizer{reconciler: r, runs: map[size.WorkloadID]earlierRuns{}, told: map[client.ObjectKey]string{}}
	opts := cache.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(), DefaultTransform: trimJob, DefaultNamespaces: map[string]cache.Config{}}
	for _, namespace := range r.watched() {
		opts.DefaultNamespaces[namespace] = cache.Config{}
	}
	if j.jobs, err = cache.New(r.Cluster, opts); err != nil {
		return err
	}
	ctl, err := controller.New("jobs", mgr, controller.Options{Reconciler: j, SkipNameValidation: new(true), ReconciliationTimeout: jobTimeout})
	if err != nil {
		return err
	}
	return errors.Join(mgr.Add(j.jobs), ctl.Watch(source.Kind(j.jobs, &batchv1.Job{}, &handler.TypedEnqueueRequestForObject[*batchv1.Job]{})))
}

// trimJob keeps a whole Job only while it is suspended: a cluster may hold thousands that have finished.
func trimJob(in any) (any, error) {
	job, ok := in.(*batchv1.Job)
	if !ok {
		return trim(in)
	}
	job.ManagedFields = nil
	if !suspended(job) {
		job.Spec, job.Status, job.Labels = batchv1.JobSpec{}, batchv1.JobStatus{}, nil
		job.Annotations = map[string]string{sizedAnnotation: job.Annotations[sizedAnnotation]}
	}
	return job, nil
}

// earlier reads once in an interval, however many Jobs of one kind are queued.
func (j *jobSizer) earlier(ctx context.Context, id size.WorkloadID, end time.Time) (*recommend.Usage, error) {
	for old, runs := range j.runs {
		if time.Since(runs.read) >= j.Interval {
			delete(j.runs, old)
		}
	}
	if runs, ok := j.runs[id]; ok {
		return runs.usage, nil
	}
	usage, err := j.Usage(ctx, []size.WorkloadID{id}, end)
	if err != nil {
		return nil, err
	}
	j.runs[id] = earlierRuns{usage[id], time.Now()}
	return usage[id], nil
}
