package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/snug-k8s/snug/gitops/actuate"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	// Most runtimes have warmed up, and most bad sizes have shown, within five minutes.
	defaultStartupGrace = 5 * time.Minute
	defaultSoak         = 5 * time.Minute
	// A shorter interval would only load Prometheus.
	shortestInterval = time.Second
)

type actuateOptions struct {
	commonOptions
	once                         bool
	kubeconfig, context, cluster string
	actuator                     actuate.Options
}

func newActuateCommand(p *process) *cobra.Command {
	var o actuateOptions
	cmd := &cobra.Command{
		Use:   "actuate",
		Short: "Give running pods the recommended values, in place",
		Long: `Actuate resizes the running pods of workloads that have opted in with both
"mode: in-place" and "live: true". It goes through the pods' resize subresource
and writes nothing to a workload, so Argo CD and Flux see no drift.`,
		Example: `  snug actuate --once --dry-run --prometheus http://localhost:9090
  snug actuate --once --namespace shop --soak 1m
  snug actuate --config /etc/snug/.snug.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.parse(args); err != nil {
				return err
			}
			return o.run(cmd.Context(), p)
		},
	}
	o.addConfigFlags(cmd)
	o.addUsageFlags(cmd)
	o.addOutputFlag(cmd, formatTable, formatJSON)
	f, a := cmd.Flags(), &o.actuator
	f.BoolVar(&o.once, "once", false, "run one cycle, wait for its resizes and report")
	f.BoolVar(&a.DryRun, "dry-run", false, "have the API server judge each resize, and write nothing")
	f.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `FILE` (default as for kubectl, else the pod's service account)")
	f.StringVar(&o.context, "context", "", "`NAME` of the kubeconfig's context")
	f.StringVar(&o.cluster, "cluster", "", "`NAME` of this cluster under clusters in the configuration")
	f.StringVar(&a.StateNamespace, "state-namespace", actuate.DefaultStateNamespace, "`NAMESPACE` in which snug keeps its state")
	f.DurationVar(&a.Interval, "interval", actuate.DefaultInterval, "time between cycles")
	f.DurationVar(&a.StartupGrace, "startup-grace", defaultStartupGrace, "a container that started less long ago is not lowered")
	f.DurationVar(&a.Soak, "soak", defaultSoak, "time between the first pod and the rest")
	f.DurationVar(&a.ResizeTimeout, "resize-timeout", actuate.DefaultResizeTimeout, "a resize that is not applied by then is withdrawn")
	return cmd
}

func (o *actuateOptions) parse(args []string) error {
	a := &o.actuator
	switch {
	case a.StartupGrace < 0 || a.Soak < 0:
		return usageErrorf("--startup-grace and --soak cannot be negative: write them like 5m, or 0 for none")
	case a.Interval < shortestInterval:
		return usageErrorf("--interval %s is under %s: write it like 10m", a.Interval, shortestInterval)
	case a.ResizeTimeout <= 0:
		return usageErrorf("--resize-timeout must be above zero: write it like 5m")
	case len(validation.IsDNS1123Label(a.StateNamespace)) > 0:
		return usageErrorf("--state-namespace %q is not the name of a namespace", a.StateNamespace)
	}
	return o.commonOptions.parse(args)
}

func (o *actuateOptions) run(ctx context.Context, p *process) error {
	opts, err := o.complete(p)
	if err != nil {
		return err
	}
	// What matters of the libraries' own logs comes back as errors.
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if !o.once {
		opts.Log.Info("started", "cluster", opts.Cluster.Host, "interval", opts.Interval)
		return actuate.Run(ctx, opts)
	}
	result, err := actuate.Once(ctx, opts)
	if err != nil {
		return err
	}
	if err := printActuation(p, o.output, result); err != nil {
		return err
	}
	var failures []error
	for _, w := range result.Workloads {
		if w.Error != "" {
			failures = append(failures, fmt.Errorf("%s: %s", w.WorkloadID, w.Error))
		}
	}
	return errors.Join(failures...)
}

// complete joins the flags, the configuration and the kubeconfig.
func (o *actuateOptions) complete(p *process) (actuate.Options, error) {
	opts := o.actuator
	w, err := o.openWorkspace()
	if err != nil {
		return opts, err
	}
	if _, ok := w.config.Clusters[o.cluster]; !ok && (o.cluster != "" || len(w.config.Clusters) > 0) {
		// Another cluster's usage would size these pods wrongly.
		return opts, usageErrorf("--cluster %q is not a key of clusters in the configuration: name the one that the kubeconfig points at", o.cluster)
	}
	if _, err := o.prometheusFor(w.config, o.cluster).Open(); err != nil && o.snapshot == nil {
		return opts, usageError{err}
	}
	usage := o.usage(w.config)
	opts.Usage = func(ctx context.Context, ids []size.WorkloadID, end time.Time) (map[size.WorkloadID]*recommend.Usage, error) {
		// Each cycle reads the snapshot again, since something else keeps it fresh.
		if err := o.loadSnapshot(); err != nil {
			return nil, err
		}
		return usage(ctx, o.cluster, ids, end)
	}
	opts.Policy, opts.Namespace, opts.At = w.config.Policy, o.namespace, o.at
	opts.Log = slog.New(slog.NewTextHandler(p.stderr, nil))

	// The files come from the process that was passed in, not from this one's environment.
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: o.kubeconfig, Precedence: filepath.SplitList(p.getenv("KUBECONFIG"))}
	if home := cmp.Or(p.getenv("HOME"), p.getenv("USERPROFILE")); len(rules.Precedence) == 0 && home != "" {
		rules.Precedence = []string{filepath.Join(home, ".kube", "config")}
	}
	if err := checkKubeconfigs(rules); err != nil {
		return opts, err
	}
	opts.Cluster, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: o.context}).ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return opts, usageErrorf("no cluster is configured: give --kubeconfig, or set KUBECONFIG")
	case err != nil:
		return opts, usageErrorf("cannot use the kubeconfig: %w; check --kubeconfig and --context", err)
	}
	opts.Cluster.QPS = -1 // the API server's priority and fairness does the limiting
	return opts, nil
}

// checkKubeconfigs drops the parser's words, which quote the file and so its tokens.
func checkKubeconfigs(rules *clientcmd.ClientConfigLoadingRules) error {
	for _, file := range rules.GetLoadingPrecedence() {
		if _, err := clientcmd.LoadFromFile(file); err != nil && !errors.As(err, new(*fs.PathError)) {
			return usageErrorf("%s is not a valid kubeconfig: mend it, or give another with --kubeconfig", file)
		}
	}
	return nil
}
