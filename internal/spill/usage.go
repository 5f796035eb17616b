package spill

import "github.com/snug-k8s/snug/recommend"

// A Usage is one workload's, with its histories in a store. Nil stands for no usage.
//
// A digest would be smaller. But a workload is decided again under other values and settings, and its autoscaler is replayed step by step.
type Usage struct {
	brief     *recommend.Usage
	histories *Piece // nil if brief has them
}

// Keep takes in usage, which may be nil, and does not change it. A nil store leaves it in memory as it is.
func (s *Store) Keep(u *recommend.Usage) *Usage {
	if u == nil {
		return nil
	}
	if s == nil {
		return &Usage{brief: u}
	}
	room := borrow(0)
	defer room.giveBack()
	histories, err := pack(room.bytes, u.Containers)
	room.bytes = histories
	if err != nil { // for a number or a time that no reader gives
		return &Usage{brief: u}
	}
	brief := *u
	brief.Containers = nil
	return &Usage{&brief, s.Put(histories)}
}

// Brief returns the usage, perhaps without its Containers. It costs nothing.
func (u *Usage) Brief() *recommend.Usage {
	if u == nil {
		return nil
	}
	return u.brief
}

// Whole returns the usage as it was kept. The result must not be changed.
// Should the disk fail, it has no histories and is partial, which lowers nothing.
func (u *Usage) Whole() *recommend.Usage {
	if u == nil || u.histories == nil {
		return u.Brief()
	}
	whole := *u.brief
	err := u.histories.Read(func(data []byte) (err error) {
		whole.Containers, err = unpack(data)
		return err
	})
	if err != nil {
		whole.Partial = err.Error()
	}
	return &whole
}
