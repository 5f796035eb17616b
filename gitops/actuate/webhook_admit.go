package actuate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

const (
	// Not under snug/, where every annotation is a setting.
	bornAnnotation = "snug-k8s.github.io/born"
	// Half of the two seconds for which the webhook is registered.
	admitWithin = time.Second
	// A deploy's first pod can arrive before its ReplicaSet has come through the watch, by milliseconds.
	ownerTries, ownerPause = 10, 20 * time.Millisecond
)

// Handle allows every request. Whatever goes wrong, the pod is created as it came.
func (h *webhook) Handle(ctx context.Context, req admission.Request) (answer admission.Response) {
	answer = admission.Allowed("")
	defer func() {
		// The library would turn a panic into a denial.
		if p := recover(); p != nil {
			h.Log.Error("new pod left as it is", "namespace", req.Namespace, "error", p)
		}
	}()
	switch {
	case h.DryRun || h.Paused() || !h.covers(req.Namespace) || req.Resource.Resource != "pods":
		return answer
	case isProbe(req):
		return answer.WithWarnings(probeAnswer)
	case req.Operation != admissionv1.Create || req.SubResource != "":
		return answer
	}
	ctx, cancel := context.WithTimeout(ctx, admitWithin)
	defer cancel()
	sized, err := h.admit(ctx, req)
	if err != nil {
		h.Log.Warn("new pod left as it is", "namespace", req.Namespace, "error", err)
		return answer
	}
	return sized
}

func (h *webhook) admit(ctx context.Context, req admission.Request) (admission.Response, error) {
	answer, pod := admission.Allowed(""), &corev1.Pod{}
	if err := json.Unmarshal(req.Object.Raw, pod); err != nil {
		return answer, err
	}
	pod.Namespace = req.Namespace
	w, found, err := h.ownerOf(ctx, pod)
	if err != nil || !found || w.unreadable != nil {
		return answer, err
	}
	to, err := h.sizesAtBirth(ctx, w, pod)
	if err != nil || len(to) == 0 {
		return answer, err
	}
	sized := pod.DeepCopy()
	setSizes(&sized.Spec, to)
	metav1.SetMetaDataAnnotation(&sized.ObjectMeta, bornAnnotation, strings.Join(to.Names(), ","))
	// Both sides go through the same type, so fields that it does not know stay out of the patch.
	before, err := json.Marshal(pod)
	if err != nil {
		return answer, err
	}
	after, err := json.Marshal(sized)
	if err != nil {
		return answer, err
	}
	if patched := admission.PatchResponseFromRaw(before, after); patched.Allowed {
		answer = patched
	}
	return answer, nil
}

func (h *webhook) ownerOf(ctx context.Context, pod *corev1.Pod) (workload, bool, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return workload{}, false, nil
	}
	ids := h.workloadOf(ctx, pod)
	for try := 0; len(ids) == 0 && try < ownerTries && strings.HasPrefix(owner.Kind, "Replica"); try++ {
		time.Sleep(ownerPause)
		ids = h.workloadOf(ctx, pod)
	}
	if len(ids) == 0 {
		return workload{}, false, nil
	}
	return h.getWorkload(ctx, ids[0])
}

func (h *webhook) sizesAtBirth(ctx context.Context, w workload, pod *corev1.Pod) (converge.Sizes, error) {
	cm := &corev1.ConfigMap{}
	if err := h.states.Get(ctx, client.ObjectKey{Namespace: h.StateNamespace, Name: stateName(w.ID)}, cm); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	state, err := converge.Decode([]byte(cm.Data[stateKey]))
	if err != nil {
		return nil, fmt.Errorf("cannot read the state in ConfigMap %s/%s: %w", cm.Namespace, cm.Name, err)
	}
	p, err := h.policies(w)
	if err != nil || !p.anyLive() {
		return nil, err
	}
	// Pod-level values have a target only where the containers' needed it.
	consents := []converge.Decision{{Container: size.PodLevel}}
	for name, policy := range p {
		if name != size.PodLevel && p.live(name) {
			consents = append(consents, converge.Decision{Container: name, RaiseOnly: policy.Live == recommend.LiveRaise})
		}
	}
	objects, err := h.constraintObjects(ctx, w.ID.Namespace)
	if err != nil {
		return nil, err
	}
	w.Autoscaled = len(recommend.ConstraintsFrom(w.ID, objects).Autoscalers) > 0
	to := state.AtBirth(w.Workload, pod, consents)
	if len(to) == 0 {
		return nil, nil
	}
	if err := checkAdmissible(&pod.Spec, to, objects); err != nil {
		return nil, fmt.Errorf("%s: %w", w.ID, err)
	}
	return to, nil
}

// setSizes writes the fields that differ, so other resources and the spelling of the rest stay.
func setSizes(spec *corev1.PodSpec, to converge.Sizes) {
	set := func(name string, rr *corev1.ResourceRequirements) {
		want, ok := to[name]
		if !ok {
			return
		}
		amounts := want.Requirements()
		for _, f := range size.FromRequirements(*rr).Diff(want) {
			list, from, res := &rr.Requests, amounts.Requests, corev1.ResourceName(f.Resource())
			if f.IsLimit() {
				list, from = &rr.Limits, amounts.Limits
			}
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			if want.Has(f) {
				(*list)[res] = from[res]
			} else {
				delete(*list, res)
			}
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			set(containers[i].Name, &containers[i].Resources)
		}
	}
	if spec.Resources != nil {
		set(size.PodLevel, spec.Resources)
	}
}
