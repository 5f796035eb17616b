package spill

import "github.com/snug-k8s/snug/recommend"

// A Usage is one workload's, with its columns in a store. Nil stands for no usage.
//
// A digest would be smaller. But a workload is decided again under other values and settings, and its autoscaler is replayed step by step.
type Usage struct {
	brief   *recommend.Usage
	columns *Piece // nil if brief has them
}

// Keep takes in usage, which may be nil, and does not change it. A nil store leaves it in memory as it is.
func (s *Store) Keep(u *recommend.Usage) *Usage {
	if u == nil {
		return nil
	}
	if s == nil {
		return &Usage{brief: u}
	}
	brief, columns := split(u)
	return &Usage{brief, s.Put(columns)}
}

// Brief returns the usage, perhaps without its columns and days. It costs nothing.
func (u *Usage) Brief() *recommend.Usage {
	if u == nil {
		return nil
	}
	return u.brief
}

// Whole returns the usage as it was kept. The result must not be changed.
// Should the disk fail, it lacks its columns and is partial, which lowers nothing.
func (u *Usage) Whole() *recommend.Usage {
	if u == nil || u.columns == nil {
		return u.Brief()
	}
	columns, err := u.columns.Read()
	if err != nil {
		partial := *u.brief
		partial.Partial = err.Error()
		return &partial
	}
	return join(u.brief, columns)
}
