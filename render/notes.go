package render

import "github.com/snug-k8s/snug/render/internal/spec"

// The codes of a [Note].
const (
	CodeSharedKey       = "shared-key"
	CodeSharedWithApp   = "shared-with-app"
	CodeOverride        = "override"
	CodeRestated        = "restated"
	CodeFollows         = "follows-edit"
	CodeNoSource        = "no-source"
	CodeReadOnlySource  = "read-only-source"
	CodeUnproved        = "unproved"
	CodeImmutableJob    = "immutable-job"
	CodeInvalidWorkload = "invalid-workload"
	CodeUnmappedKind    = "unmapped-kind"
	CodeInvalidRequest  = "invalid-request"
	CodeVersionBump     = "version-bump"
	CodeResizePolicy    = "resize-policy"
	CodeNoResizePolicy  = "no-resize-policy"
	CodeNewKey          = "new-key"
	CodeRetarget        = "retarget"
	CodeNoRetarget      = "no-retarget"
	CodePinnedRevision  = spec.HoldPinned
	CodeOtherRepository = spec.HoldOtherRepository
	CodeNotDeployed     = spec.HoldNotDeployed
	CodeUnknownValues   = spec.HoldUnknownValues
)

// Codes returns the code of every note that the package gives, with its meaning.
func Codes() []Note {
	return []Note{
		{CodeSharedKey, "One key sizes several containers of the app. It takes the largest need among them, or stays if one of them must not change."},
		{CodeSharedWithApp, "The value also sizes another app, and this app has no layer of its own for an override."},
		{CodeOverride, "The value came from a shared or read-only place, so the app's own layer overrides it."},
		{CodeRestated, "Setting one value would have dropped others, as with a chart's preset, so the edit restates them."},
		{CodeFollows, "Something besides the resources changes because of the edit: a checksum, a generated name or a derived setting."},
		{CodeNoSource, "No value in the repository reaches the field, and no override does."},
		{CodeReadOnlySource, "The value is in a vendored, generated or encrypted file, and no override reaches the field."},
		{CodeUnproved, "Rendering with the edit changed something it should not have, or failed."},
		{CodeImmutableJob, "The Job is not a hook, so a changed template would fail to apply."},
		{CodeInvalidWorkload, "The workload renders with a value that the API server would refuse."},
		{CodeUnmappedKind, "A custom resource sets CPU or memory, and no entry under kinds says which pods it sizes."},
		{CodeInvalidRequest, "The wanted values remove a field or put a request above its limit."},
		{CodeVersionBump, "Flux deploys a chart from Git only when its version changes, so the edit raises the version."},
		{CodeResizePolicy, "The edit adds the configured resizePolicy to the container."},
		{CodeNoResizePolicy, "The configured resizePolicy could not be added. The resources are edited all the same."},
		{CodeNewKey, "With editTemplates, the edit adds a key to a template that had no resources. Other releases render as before."},
		{CodeRetarget, "The autoscaler's utilization target changes with the request."},
		{CodeNoRetarget, "The autoscaler's target is not in the same app or cannot be edited, so the request stays too."},
		{CodePinnedRevision, "The app follows a tag, a commit or another branch, so an edit here would not reach it."},
		{CodeOtherRepository, "The app's manifests are kept in another repository."},
		{CodeNotDeployed, "Argo CD or Flux is told to ignore changes to the app's resources."},
		{CodeUnknownValues, "Values that snug cannot read, such as a Secret's, may set the resources."},
	}
}
