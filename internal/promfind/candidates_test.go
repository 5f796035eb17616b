package promfind

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func TestCandidatesAreServersInOrderOfPreference(t *testing.T) {
	const name, component = "app.kubernetes.io/name=", ",app.kubernetes.io/component="
	var services []corev1.Service
	for _, s := range []struct {
		name, labels, portName string
		port                   int32
	}{
		{"vmselect-main", name + "vmselect", "http", 8481},
		{"long-term", name + "thanos" + component + "query", "http", 9090},
		{"thanos-querier", "", "https", 9091},
		{"vmsingle-main", name + "vmsingle", "http", 8429},
		{"prometheus-operated", "operated-prometheus=true", "http-web", 9090},
		{"kps-kube-prometheus-stack-prometheus", "app=kube-prometheus-stack-prometheus", "http-web", 9090},
		{"prometheus-server", name + "prometheus" + component + "server", "http", 80},
		{"exporters-prometheus-server", name + "prometheus,app.kubernetes.io/instance=exporters", "http", 80},

		{"prometheus-alertmanager", "app=prometheus,component=alertmanager", "http", 80},
		{"prometheus-node-exporter", "app=prometheus", "http", 9100},
		{"prometheus-pushgateway", "app=prometheus", "http", 9091},
		{"kps-kube-prometheus-stack-operator", "app=kube-prometheus-stack-operator", "https", 443},
		{"kps-kube-prometheus-stack-coredns", "app=kube-prometheus-stack-coredns", "http", 9153},
		{"thanos-query-grpc", name + "thanos" + component + "query", "grpc", 10901},
		{"vminsert-main", name + "vminsert", "http", 8480},
		{"shop", "app=shop", "http", 9090},
	} {
		set, err := labels.ConvertSelectorToLabelsMap(s.labels)
		if err != nil {
			t.Fatal(err)
		}
		services = append(services, corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "m", Name: s.name, Labels: set},
			Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "reloader-web", Port: 8080}, {Name: s.portName, Port: s.port}}},
		})
	}
	var got []string
	for _, c := range candidates(services) {
		got = append(got, c.path()[len("/api/v1/namespaces/m/services/"):])
	}
	if diff := cmp.Diff([]string{
		"http:exporters-prometheus-server:80/proxy", "http:kps-kube-prometheus-stack-prometheus:9090/proxy", "http:prometheus-server:80/proxy",
		"http:prometheus-operated:9090/proxy", "http:vmsingle-main:8429/proxy", "http:long-term:9090/proxy", "https:thanos-querier:9091/proxy",
		"http:vmselect-main:8481/proxy/select/0/prometheus",
	}, got); diff != "" {
		t.Error(diff)
	}
}
