package argocd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/snug-k8s/snug/render/internal/spec"
)

// An ignoreRule is an entry of ignoreDifferences.
type ignoreRule struct {
	Kind              string   `json:"kind"`
	Name              string   `json:"name"`
	JSONPointers      []string `json:"jsonPointers"`
	JQPathExpressions []string `json:"jqPathExpressions"`
}

// ignoredResources returns a hold if a sync would keep the cluster's resources in place of Git's.
func (s applicationSpec) ignoredResources() spec.Hold {
	if !slices.Contains(s.SyncPolicy.SyncOptions, "RespectIgnoreDifferences=true") {
		return spec.Hold{}
	}
	var hold spec.Hold
	for _, rule := range s.IgnoreDifferences {
		for _, field := range slices.Concat(rule.JSONPointers, rule.JQPathExpressions) {
			switch {
			case !coversResources(rule.Kind, field):
			case hold.Code == "":
				hold = spec.Hold{Code: spec.HoldNotDeployed, Only: rule.Name, Text: fmt.Sprintf(
					"ignoreDifferences covers %s of %s and RespectIgnoreDifferences is on, so Argo CD would not apply the change; remove that entry", field, rule.Kind)}
			case hold.Only != rule.Name:
				hold.Only = ""
			}
		}
	}
	return hold
}

var (
	jqFilter  = regexp.MustCompile(`select\((?:[^()]|\([^()]*\))*\)`)
	fieldName = regexp.MustCompile(`[A-Za-z]+`)
	// Both match the names in a path, joined by dots.
	aboveResources = regexp.MustCompile(`^spec(\.jobTemplate(\.spec)?)?(\.template(\.spec(\.(initC|c)ontainers)?)?)?$`)
	otherResources = regexp.MustCompile(`(?i)volume|storage|rules|\.env\b`)

	workloadKinds = []string{"*", "Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Rollout", "DeploymentConfig"}
)

// coversResources reports whether a JSON pointer or jq path is at, below or above the resources of pods.
func coversResources(kind, field string) bool {
	names := fieldName.FindAllString(jqFilter.ReplaceAllString(field, ""), -1)
	dotted := strings.Join(names, ".")
	if slices.Contains(names, "resources") {
		return names[0] == "spec" && kind != "PersistentVolumeClaim" && !otherResources.MatchString(dotted)
	}
	return slices.Contains(workloadKinds, kind) && aboveResources.MatchString(dotted)
}
