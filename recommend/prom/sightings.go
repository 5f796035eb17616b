package prom

import (
	"sync"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/size"
)

// sightings say for how long each container of each pod has usage.
type sightings struct {
	mu sync.Mutex
	of map[podKey]map[string]sighting // by container
}

type podKey struct {
	workload size.WorkloadID
	pod      string
}

type sighting struct{ cpu, memory int64 }

func (s *sightings) add(tracks map[trackKey]*track) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.of == nil {
		s.of = map[podKey]map[string]sighting{}
	}
	for key, t := range tracks {
		p := podKey{key.workload, key.pod}
		if s.of[p] == nil {
			s.of[p] = map[string]sighting{}
		}
		seen := s.of[p][key.container]
		s.of[p][key.container] = sighting{seen.cpu + covered(t.cpu.values), seen.memory + covered(t.memory.values)}
	}
}

// shortest leaves out a resource that no pod has: nothing is decided on it.
func (s sighting) shortest(h *recommend.History) int64 {
	switch {
	case h.CPU == nil:
		return s.memory
	case h.Memory == nil:
		return s.cpu
	}
	return min(s.cpu, s.memory)
}
