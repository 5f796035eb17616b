package prom

import "github.com/snug-k8s/snug/size"

// RunsOf returns the ID under which a [Reader] gives the usage of all the Jobs
// that were named from one generateName, each counted as a run.
func RunsOf(namespace, generateName string) size.WorkloadID {
	// No object's name has a star.
	return size.WorkloadID{Namespace: namespace, Kind: "Job", Name: generateName[:min(len(generateName), longestPrefix)] + "*"}
}

// runsWith returns the runs that a Job is one of, if they were asked for.
func (rd *reading) runsWith(object size.WorkloadID) (size.WorkloadID, bool) {
	if object.Kind != "Job" {
		return size.WorkloadID{}, false
	}
	match := randomEnd.FindStringSubmatch(object.Name)
	if match == nil {
		return size.WorkloadID{}, false
	}
	runs := RunsOf(object.Namespace, match[1])
	return runs, rd.wanted[runs]
}
