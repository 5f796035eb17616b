package recommend

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/size"
)

func TestARunningPodsOwnValues(t *testing.T) {
	for _, c := range []struct {
		name    string
		optedIn bool
		want    string
	}{
		{"follow usage if they opt in", true, "130m 256Mi - 1Gi"},
		{"stay if they do not", false, "2 1Gi - 1Gi"},
	} {
		s := newScene(values4("1 512Mi - 1Gi"))
		s.live()
		s.Pod.Resources = new(values4("2 1Gi - 1Gi").Requirements())
		s.Policy = func(name string) Policy {
			if name == size.PodLevel && !c.optedIn {
				return DefaultPolicy()
			}
			return s.policy
		}
		if got := Decide(s.Input)[1].Proposed; got != values4(c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
		s.kill(1024)
		d := Decide(s.Input)
		if limit := d[0].Proposed.Get(size.LimitMemory); !d[0].Urgent || limit <= size.Gi || d[1].Proposed.Get(size.LimitMemory) < limit {
			t.Errorf("%s: after a kill the container gets %s, and the pod %s", c.name, d[0].Proposed, d[1].Proposed)
		}
	}
}

func TestARunningPodWithoutUsageOfItsOwnMakesRoomForItsContainer(t *testing.T) {
	s := newScene(values4("130m 512Mi - 1Gi"))
	s.live()
	s.Pod.Containers = append(s.Pod.Containers, corev1.Container{Name: "unseen", Resources: values4("50m 64Mi").Requirements()})
	s.Pod.Resources = new(values4("180m 576Mi - 1Gi").Requirements())
	if d := Decide(s.Input)[2]; d.Proposed != d.Current {
		t.Errorf("with room enough, the pod gets %s", d.Proposed)
	}
	s.kill(1024)
	d := Decide(s.Input)
	app, pod := d[0].Proposed, d[2].Proposed
	if limit := app.Get(size.LimitMemory); limit <= size.Gi || pod.Get(size.LimitMemory) < limit || pod.Request(size.Memory) != app.Request(size.Memory)+64*size.Mi {
		t.Errorf("after a kill the container gets %s, and the pod %s", app, pod)
	}
}

func TestALiveRaiseAfterKillsStopsAtTwiceTheTemplate(t *testing.T) {
	s := newScene(values4("130m 1536Mi - 1800Mi"))
	s.live()
	s.Template = &newScene(values4("130m 512Mi - 1Gi")).Pod
	s.kill(1800)
	if got := Decide(s.Input)[0].Proposed; got.Get(size.LimitMemory) != 2*size.Gi {
		t.Errorf("got %s, want a limit of 2Gi", got)
	}

	s.Pod.Containers[0].Resources, s.Template.Containers[0].Resources = values4("130m").Requirements(), values4("130m").Requirements()
	s.Pod.Resources, s.Template.Resources = new(values4("130m 1536Mi - 2Gi").Requirements()), new(values4("130m 512Mi - 1Gi").Requirements())
	s.OOMKills, s.Memory = nil, flat(2000<<20)
	if got := Decide(s.Input)[1].Proposed; got.Get(size.LimitMemory) != 2*size.Gi {
		t.Errorf("the pod gets %s, want a limit of 2Gi", got)
	}
}
