package usage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

func guardScenarios() []scenario {
	return slices.Concat(autoscalerScenarios(), memoryScenarios(), killScenarios(), []scenario{
		api("limit-range", func(t *testing.T, s scenario) {
			for _, s := range []scenario{s, s.withManagedLimits()} {
				r := s.merged(t).only(t)
				request, limit := r.Current.Get(size.RequestMemory), r.Current.Get(size.LimitMemory)
				r.expect(gi < request && request <= limit && limit <= 2560*mi && request%mi == 0 && limit%mi == 0, "need < request <= limit <= max, in whole Mi")
			}
		}, sized("requests.cpu=120m requests.memory=128Mi limits.memory=2Gi"), using(0.1, gi)).
			inGit("apiVersion: v1\nkind: LimitRange\nmetadata: {name: most}\nspec: {limits: [{type: Container, max: {memory: 2560Mi}}]}"),
		api("guaranteed", staysGuaranteed, sized("requests.cpu=2 requests.memory=4Gi limits.cpu=2 limits.memory=4Gi")),
		api("limits-only", staysGuaranteed, sized("limits.cpu=2 limits.memory=4Gi")).scraped(func(all []synth.Series) []synth.Series {
			return append(all, relabel(pick(all, metric("resource_limits")), "__name__", "kube_pod_container_resource_requests")...)
		}),
	})
}

func staysGuaranteed(t *testing.T, s scenario) {
	s.only(t).untouched().says(recommend.CodeGuaranteed)
	e := s.withManagedLimits().only(t).between(size.LimitCPU, 100, 2000).between(size.LimitMemory, 200*mi, 4*gi)
	for _, r := range []size.Resource{size.CPU, size.Memory} {
		e.expect(e.Proposed.Request(r) == e.Proposed.Get(r.Limit()), "request and limit of %s equal", r)
	}
}

func autoscalerScenarios() []scenario {
	hpa := func(metric string) string {
		return "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: api}\n" +
			"spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, metrics: [" + metric + "]}"
	}
	// held lists container/resource. All else is lowered, and a second run does nothing.
	scaled := func(name, held string, changes ...change) scenario {
		return api(name, func(t *testing.T, s scenario) {
			for _, e := range s.entries(t, 3) {
				for _, r := range []size.Resource{size.CPU, size.Memory} {
					if slices.Contains(strings.Fields(held), e.Container.Container+"/"+string(r)) {
						e.keeps(r.Request()).says(recommend.CodeHPA)
					} else {
						e.between(r.Request(), 0, e.Current.Get(r.Request()))
					}
				}
			}
			for _, e := range s.merged(t).entries(t, 3) {
				e.untouched()
			}
		}, append(changes, func(w *workload, c *container) {
			proxy, native := *c, *c
			proxy.Name, native.Name, native.Sidecar = "proxy", "native", true
			w.Containers = append(w.Containers, proxy, native)
		})...)
	}
	const cpu, utilization = "app/cpu proxy/cpu native/cpu", "target: {type: Utilization, averageUtilization: 80}"
	return []scenario{
		api("hpa-at-its-target", func(t *testing.T, s scenario) {
			s.only(t).keeps(size.RequestCPU).says(recommend.CodeHPA).between(size.RequestMemory, 200*mi, 4*gi)
			s.merged(t).only(t).untouched()
		}, sized("requests.cpu=1 requests.memory=4Gi"), using(0.8, 200*mi)).inGit(hpa("{type: Resource, resource: {name: cpu, " + utilization + "}}")),
		scaled("hpa-outside-git", cpu, func(w *workload, _ *container) { w.HPA = &synth.HPA{Resource: size.CPU, Utilization: 80} }),
		scaled("hpa-on-memory", "app/memory proxy/memory native/memory").inGit(hpa("{type: Resource, resource: {name: memory, " + utilization + "}}")),
		scaled("hpa-on-one-container", "proxy/cpu").inGit(hpa("{type: ContainerResource, containerResource: {name: cpu, container: proxy, " + utilization + "}}")),
		scaled("hpa-on-values", "").inGit(hpa("{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 500m}}}, " +
			"{type: External, external: {metric: {name: queue}, target: {type: Value, value: 30}}}")),
		scaled("keda", cpu).inGit("apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata: {name: api}\n" +
			"spec: {scaleTargetRef: {name: api}, triggers: [{type: cpu, metricType: Utilization, metadata: {value: '80'}}]}"),
	}
}

func memoryScenarios() []scenario {
	cache := func(name, limit string, filled float64) scenario {
		return api(name, func(t *testing.T, s scenario) {
			for _, s := range []scenario{s, s.withManagedLimits()} {
				s.only(t).keeps(size.RequestMemory, size.LimitMemory).says(recommend.CodePageCache)
			}
		}, sized("requests.cpu=120m requests.memory=1Gi limits.memory="+limit), using(0.1, filled), func(_ *workload, c *container) { c.RSS = synth.Flat(200 * mi) })
	}
	heap := func(name, fields string, check func(*testing.T, scenario)) scenario {
		return api(name, check, sized("requests.cpu=120m requests.memory=3Gi limits.memory=3Gi"), using(0.1, 700*mi)).declaring(fields)
	}
	above := func(t *testing.T, s scenario) {
		s.withManagedLimits().only(t).between(size.RequestMemory, 2*gi, 3*gi+1).between(size.LimitMemory, 2*gi, 4*gi).says(recommend.CodeHeap)
	}
	derived := func(t *testing.T, s scenario) {
		s.withManagedLimits().only(t).keeps(size.LimitMemory).says(recommend.CodeHeap)
	}
	return []scenario{
		cache("page-cache", "2Gi", 1.95*gi),
		cache("page-cache-after-a-raise", "3Gi", 2.95*gi),
		heap("java-heap", "args: [-Xmx2g]", above),
		heap("go-heap", "env: [{name: GOMEMLIMIT, value: 2GiB}]", above),
		heap("node-heap", "env: [{name: NODE_OPTIONS, value: --max-old-space-size=2048}]", above),
		heap("heap-as-a-share", "env: [{name: JAVA_TOOL_OPTIONS, value: '-XX:MaxRAMPercentage=75'}]", derived),
		heap("heap-from-the-limit", "env: [{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}]", derived),
	}
}

func killScenarios() []scenario {
	small, used := sized("requests.cpu=120m requests.memory=384Mi limits.memory=512Mi"), using(0.1, 300*mi)
	killed := func(_ *workload, c *container) {
		c.OOMKills = []time.Time{ago(6 * day), ago(5*day + time.Hour), ago(5 * day)}
	}
	return []scenario{
		api("oom-killed", func(t *testing.T, s scenario) {
			e := s.only(t).uses(100, 300).says(recommend.CodeOOMKilled).between(size.RequestMemory, 512*mi, gi).between(size.LimitMemory, 512*mi, 2*gi)
			e.expect(e.Urgent && e.usage().OOMKills == 3, "three kills, and urgency")
			s.merged(t).only(t).untouched()
		}, small, used, killed),
		api("oom-killed-before-a-raise", func(t *testing.T, s scenario) {
			s.only(t).keeps(size.LimitMemory).between(size.RequestMemory, 512*mi, gi)
		}, small, used, killed, func(_ *workload, c *container) {
			c.Resizes = []synth.Resize{{At: ago(4 * day), Resources: c.Resources.With(size.LimitMemory, gi)}}
		}),
		api("oom-reason-persists", func(t *testing.T, s scenario) {
			e := s.only(t).untouched().omits(recommend.CodeOOMKilled)
			e.expect(e.usage().OOMKills == 0 && !e.usage().OOMUnknown, "no kill")
		}, small, used).scraped(func(all []synth.Series) []synth.Series {
			restarts := pick(all, metric("restarts"))[0]
			reason := restarts.With("__name__", "kube_pod_container_status_last_terminated_reason", "reason", "OOMKilled")
			return append(dropping(metric("restarts"))(all), valued(restarts, 4), valued(reason, 1))
		}),
	}
}
