//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/test/forgetest"
	"github.com/snug-k8s/snug/internal/test/testbed/chart"
)

// A chartContainer is a rendered container as a process: its volumes are
// directories, and its ports are free ones on loopback.
type chartContainer struct {
	*exec.Cmd
	corev1.Container
	address map[string]string // by the port's name
	output  *replica
}

// container takes the data of ConfigMaps from objects, and that of Secrets from secrets.
func (s *scene) container(objects chart.Objects, pod corev1.PodSpec, secrets map[string]map[string]string) chartContainer {
	s.Helper()
	c := chartContainer{Cmd: s.command(), Container: pod.Containers[0], address: map[string]string{}, output: &replica{}}
	configMaps, err := chart.As[corev1.ConfigMap](objects, "ConfigMap")
	s.must(err)
	volumes := map[string]map[string]string{}
	for _, v := range pod.Volumes {
		if v.Secret != nil {
			volumes[v.Name] = secrets[v.Secret.SecretName]
		} else if v.ConfigMap != nil && v.ConfigMap.Name == configMaps[0].Name {
			volumes[v.Name] = configMaps[0].Data
		}
	}
	places := []string{"=" + s.kubeconfig, "=" + s.kubeconfig} // It stays, though a volume may cover its directory.
	for _, mount := range c.VolumeMounts {
		dir := s.TempDir()
		for name, text := range volumes[mount.Name] {
			s.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o400))
		}
		places = append(places, "="+mount.MountPath, "="+dir)
	}
	for _, port := range c.Ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		s.must(err)
		defer func() { _ = l.Close() }() // held until all are chosen, so that they differ
		c.address[port.Name] = l.Addr().String()
		places = append(places, fmt.Sprint("=:", port.ContainerPort), "="+l.Addr().String())
	}
	here := strings.NewReplacer(places...)
	for _, arg := range c.Container.Args {
		c.Cmd.Args = append(c.Cmd.Args, here.Replace(arg))
	}
	for _, v := range c.Container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
		case from.ResourceFieldRef != nil:
			v.Value = fmt.Sprint(c.Resources.Limits.Memory().Value())
		default:
			v.Value = secrets[from.SecretKeyRef.Name][from.SecretKeyRef.Key]
		}
		c.Cmd.Env = append(c.Cmd.Env, here.Replace(v.Name+"="+v.Value))
	}
	c.Dir = s.TempDir()
	return c
}

// get returns the body of a successful answer, or "".
func (c chartContainer) get(port, path string) string {
	answer, err := http.Get("http://" + c.address[port] + path)
	if err != nil {
		return ""
	}
	defer func() { _ = answer.Body.Close() }()
	if body, err := io.ReadAll(answer.Body); err == nil && answer.StatusCode == http.StatusOK {
		return string(body)
	}
	return ""
}

// runActuator grants what the chart does with these values, and runs its Deployment.
func (s *scene) runActuator(secrets map[string]map[string]string, values ...string) chartContainer {
	s.Helper()
	values = append(values, fmt.Sprintf("{prometheus: {url: %q}, actuator: {env: [{name: KUBECONFIG, value: %q}]}}", s.prometheus,
		s.kubeconfig))
	s.grant(values...)
	return s.runDeployment(s.render(values...), secrets)
}

// runDeployment starts the chart's Deployment as a process, and waits for its probes. At the
// test's end it must stop cleanly, and must not have been refused anything.
func (s *scene) runDeployment(objects chart.Objects, secrets map[string]map[string]string) chartContainer {
	s.Helper()
	deployments, err := chart.As[appsv1.Deployment](objects, "Deployment")
	s.must(err)
	c := s.container(objects, deployments[0].Spec.Template.Spec, secrets)
	c.Stderr, c.Cancel = c.output, func() error { return c.Process.Signal(syscall.SIGTERM) }
	s.must(c.Start())
	s.Cleanup(func() {
		_ = c.Wait() // The test's context has ended, and that is the error.
		if s.Failed() || !c.ProcessState.Success() || strings.Contains(c.output.log(), "forbidden") {
			s.Errorf("snug ended with %s:\n%s", c.ProcessState, c.output.log())
		}
	})
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		s.eventually(probe.HTTPGet.Path+" answers", func() bool { return c.get(probe.HTTPGet.Port.StrVal, probe.HTTPGet.Path) != "" })
	}
	return c
}

func TestChartsCronJobOpensAPullRequest(t *testing.T) {
	s := newScene(t)
	s.deploy("Deployment", "api", 1, "{}", oversized)
	s.history(s.quiet("Deployment", "api"))
	manifest, err := os.ReadFile(filepath.Join(s.dir, "api.yaml"))
	s.must(err)
	for prefix, values := range map[string]string{
		"repository:": `pullRequests: {token: {name: forge, key: token}}`,
		"chart:": fmt.Sprintf(`{config: {pullRequests: {titlePrefix: "chart:"}},
  pullRequests: {useConfig: true, directory: apps, app: {id: %d, privateKey: {name: forge, key: pem}}}}`, forgetest.AppID),
	} {
		forge := forgetest.Start(t,
			map[string]string{"apps/api.yaml": string(manifest), ".snug.yaml": `{version: 1, pullRequests: {titlePrefix: "repository:"}}`})
		objects := s.render(values,
			fmt.Sprintf("{prometheus: {url: %q}, pullRequests: {enabled: true, repo: %q}}", s.prometheus, forge.CloneURL))
		cronJobs, err := chart.As[batchv1.CronJob](objects, "CronJob")
		s.must(err)
		secrets := map[string]map[string]string{"forge": {"token": forgetest.Token, "pem": string(forge.NewAppKey())}}
		out, err := s.container(objects, cronJobs[0].Spec.JobTemplate.Spec.Template.Spec, secrets).CombinedOutput()
		if pulls := forge.Pulls(); err != nil || len(pulls) != 1 || !strings.HasPrefix(pulls[0].Title, prefix) {
			t.Errorf("want one pull request under the settings of the %s got %+v, %v\n%s", prefix, pulls, err, out)
		}
	}
}
