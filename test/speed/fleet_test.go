package speed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/internal/test/testbed"
	"github.com/snug-k8s/snug/size"
)

const (
	// dataName must change with the generated series, since they are kept between runs.
	dataName = "fleets-2"
	// podsPerTeam is the number of pods that run in a namespace.
	podsPerTeam = 20
)

var end = time.Date(2025, 6, 16, 9, 0, 0, 0, time.UTC)

// A fleet is a number of teams, each with a namespace and a Kustomize app.
type fleet struct {
	name     string
	teams    int
	replicas int
	churn    bool // every pod is replaced daily
}

var (
	small = fleet{"small", 10, 4, false}
	large = fleet{"large", 100, 4, true}
	// single has a Deployment for each pod, which is the most to render and edit.
	single = fleet{"single", 10, 1, false}
	huge   = fleet{"huge", 500, 1, false}
)

func (f fleet) perTeam() int { return podsPerTeam / f.replicas }

func (f fleet) team(n int) string { return fmt.Sprintf("%s%03d", f.name, n) }

func (f fleet) id(team, n int) size.WorkloadID {
	return size.WorkloadID{Namespace: f.team(team), Kind: "Deployment", Name: fmt.Sprintf("%s-service%02d", f.team(team), n)}
}

// limited says which containers have a CPU limit, and so two more series.
func limited(n int) bool { return n%5 == 0 }

func (f fleet) workload(n int) synth.Workload {
	scale := float64(n + 1)
	c := synth.Container{
		Name: "app", CPU: synth.Daily(0.01*scale, 0.04*scale).Noisy(0.3), Memory: synth.Daily(30*scale*synth.Mi, 40*scale*synth.Mi).Noisy(0.05),
		Resources: size.Resources{}.With(size.CPU.Request(), 1000).With(size.Memory.Request(), synth.Gi).With(size.Memory.Limit(), 2*synth.Gi),
	}
	if limited(n) {
		c.Throttled, c.Resources = synth.Flat(0.01).Noisy(1), c.Resources.With(size.CPU.Limit(), 2000)
	}
	w := synth.Workload{ID: f.id(0, n), Replicas: f.replicas, Containers: []synth.Container{c}}
	for day := 14; f.churn && day > 0; day-- {
		w.Rollouts = append(w.Rollouts, end.Add(time.Duration(n)*283*time.Minute-time.Duration(day)*synth.Day))
	}
	return w
}

// series gives every team the first team's samples, under labels of its own.
func (f fleet) series() []testbed.Copies { return f.seriesOfAge(14 * synth.Day) }

func (f fleet) seriesOfAge(age time.Duration) []testbed.Copies {
	var all []testbed.Copies
	for n := range f.perTeam() {
		w := f.workload(n)
		w.Age = age
		for _, s := range synth.History(end, w) {
			c := testbed.Copies{Of: s}
			for team := range f.teams {
				labels := map[string]string{}
				for name, value := range s.Labels {
					labels[name] = strings.ReplaceAll(value, f.team(0), f.team(team))
					if name == "uid" || name == "id" || name == "name" {
						labels[name] += f.team(team)
					}
				}
				c.Labels = append(c.Labels, labels)
			}
			all = append(all, c)
		}
	}
	return all
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  selector:
    matchLabels: {app: %[1]s}
  template:
    metadata:
      labels: {app: %[1]s}
    spec:
      containers:
        - name: app
          image: example.com/app
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              memory: 2Gi
`

func (f fleet) repository(b *testing.B) string {
	root := b.TempDir()
	for team := range f.teams {
		dir := filepath.Join(root, f.team(team))
		expect.NoError(b, os.Mkdir(dir, 0o755))
		kustomization := "namespace: " + f.team(team) + "\nresources:\n"
		for n := range f.perTeam() {
			name := f.id(team, n).Name
			text := fmt.Sprintf(deployment, name)
			if limited(n) {
				text += "              cpu: \"2\"\n"
			}
			expect.NoError(b, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o644))
			kustomization += "  - " + name + ".yaml\n"
		}
		expect.NoError(b, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o644))
	}
	return root
}
