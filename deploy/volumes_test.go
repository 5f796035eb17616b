package deploy

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/snug-k8s/snug/internal/test/expect"
)

// volumeAt returns the one volume that is mounted at a path.
func volumeAt(t *testing.T, pod corev1.PodSpec, path string) corev1.Volume {
	t.Helper()
	mounts := slices.DeleteFunc(slices.Clone(pod.Containers[0].VolumeMounts), func(m corev1.VolumeMount) bool { return m.MountPath != path })
	if len(mounts) != 1 || mounts[0].ReadOnly {
		t.Fatalf("the mounts at %s are %v", path, mounts)
	}
	return pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mounts[0].Name })]
}

func TestPodsCanWriteTemporaryFiles(t *testing.T) {
	objects := render(t, cronJob)
	for _, pod := range []corev1.PodTemplateSpec{actuatorPod(t, objects), cronPod(t, objects)} {
		expect.Equal(t, volumeAt(t, pod.Spec, "/tmp").EmptyDir, &corev1.EmptyDirVolumeSource{})
	}
	own := render(t, `actuator: {volumes: [{name: tmp, emptyDir: {}}], volumeMounts: [{name: tmp, mountPath: /tmp}]}`)
	expect.Equal(t, volumeAt(t, actuatorPod(t, own).Spec, "/tmp").Name, "tmp")
}

func TestTheCronJobKeepsUsageInAVolume(t *testing.T) {
	has := func(pod corev1.PodSpec, name, value string) bool {
		return slices.Contains(pod.Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
	}
	expect.Equal(t, has(cronPod(t, render(t, cronJob)).Spec, "SNUG_NO_CACHE", "true"), true)
	own := render(t, cronJob, `pullRequests: {volumes: [{name: mine, emptyDir: {}}], volumeMounts: [{name: mine, mountPath: /tmp/cache}]}`)
	expect.Equal(t, has(cronPod(t, own).Spec, "SNUG_NO_CACHE", "true"), false)

	objects := render(t, cronJob, `pullRequests: {cache: {enabled: true, storageClassName: fast}}`)
	pod, claim := cronPod(t, objects).Spec, all[corev1.PersistentVolumeClaim](t, objects, "PersistentVolumeClaim")[0]
	expect.Equal(t, volumeAt(t, pod, "/var/cache/snug").PersistentVolumeClaim.ClaimName, claim.Name)
	expect.Equal(t, []bool{has(pod, "SNUG_USAGE_CACHE_DIR", "/var/cache/snug/usage"), has(pod, "SNUG_NO_CACHE", "true")}, []bool{true, false})
	expect.Equal(t, *claim.Spec.StorageClassName+" "+claim.Spec.Resources.Requests.Storage().String(), "fast 5Gi")
	expect.Equal(t, []*int64{pod.SecurityContext.FSGroup, actuatorPod(t, objects).Spec.SecurityContext.FSGroup}, []*int64{new(int64(65532)), nil})

	objects = render(t, cronJob, `pullRequests: {cache: {enabled: true, existingClaim: mine, fsGroup: 0}}`)
	pod = cronPod(t, objects).Spec
	expect.Equal(t, volumeAt(t, pod, "/var/cache/snug").PersistentVolumeClaim.ClaimName, "mine")
	expect.Equal(t, pod.SecurityContext.FSGroup, nil)
	expect.Equal(t, len(objects.Of("PersistentVolumeClaim")), 0)
}
