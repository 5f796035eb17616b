package converge

import "fmt"

// A Reason says why a pod is not at the target.
type Reason struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// Reason codes. They are part of the JSON output, and docs/reasons.md lists them.
const (
	CodeBarePod          = "bare-pod"
	CodeAutoscaler       = "autoscaler"
	CodeWindows          = "windows"
	CodeNotRunning       = "not-running"
	CodeBestEffort       = "best-effort"
	CodeQoSChange        = "qos-change"
	CodeRestartContainer = "restart-container"
	CodeOtherResize      = "other-resize"
	CodeNotResizable     = "not-resizable"
	CodeRollout          = "rollout"
	CodeStartupGrace     = "startup-grace"
	CodeNotReady         = "not-ready"
	CodeNoUsage          = "no-usage"
	CodeRaiseOnly        = "raise-only"
	CodeTrialFailed      = "trial-failed"
	CodeSoak             = "soak"
	CodeByHand           = "by-hand"
	CodePaused           = "paused"
	CodeCap              = "cap"
	CodePodLevel         = "pod-level"
	CodeMemoryInUse      = "memory-in-use"
	CodeFloor            = "floor"
	CodeRejected         = "rejected"
	CodeOverdue          = "overdue"
	CodeDisruption       = "disruption"
	CodeEvicting         = "evicting"
	CodeUnschedulable    = "unschedulable"
	CodeSuperseded       = "superseded"
	CodeInProgress       = "in-progress"
	CodeDeferred         = "deferred"
	CodeInfeasible       = "infeasible"
	CodeResizeError      = "resize-error"
	CodeAdmission        = "admission"
	CodeDryRunDiffers    = "dry-run-differs"
)

func because(code, format string, args ...any) Reason {
	return Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}
