package recommend

import (
	"math"

	"github.com/snug-k8s/snug/size"
)

const (
	// Changes smaller than these free too little to pay for a review or a resize.
	cpuStep    = 50
	memoryStep = 64 * size.Mi
	// The aggressive gate only filters out rounding.
	fineCPUStep    = 10
	fineMemoryStep = 10 * size.Mi
	// The durable gate's ratios: on public traces they more than halve the changes of a 10% gate at the same shortfall.
	cpuRaiseRatio    = 1.5
	cpuLowerRatio    = 0.5
	memoryLowerRatio = 0.75
	// responsiveShare is the band that VPA's updater also uses.
	responsiveShare = 0.10
)

// passes reports whether the move is worth making for its own sake.
func (m *move) passes() bool {
	switch {
	case m.to == m.from:
		return false
	case m.outOfBounds(), m.from.request == 0:
		return true
	case m.gate == GateAggressive:
		return m.distance() >= m.pick(fineCPUStep, fineMemoryStep)
	case m.gate == GateResponsive:
		return m.distance() >= m.pick(cpuStep, memoryStep)
	case m.res == size.CPU:
		return m.durableCPU()
	}
	return m.raises() && m.estimate > m.from.request || m.shrinks(m.from.request, m.to.request) || m.shrinks(m.from.limit, m.to.limit)
}

func (m *move) durableCPU() bool {
	calm := m.buffered(millis(m.calm))
	farShort := m.target >= scale(m.from.request, cpuRaiseRatio) && millis(m.p95) > m.from.request
	oftenShort := millis(min(m.recent, m.usual)) > m.from.request
	short := m.to.request > m.from.request && (farShort || oftenShort)
	cramped := m.to.limit > m.from.limit && millis(m.cpu.peak) > scale(m.from.limit, nearLimit)
	return short || cramped || m.shrinks(m.from.request, max(m.to.request, calm)) || m.shrinks(m.from.limit, max(m.to.limit, calm))
}

// shrinks reports whether a decrease is large both relatively and absolutely.
func (m *move) shrinks(from, to int64) bool {
	if m.res == size.CPU {
		return to <= scale(from, cpuLowerRatio) && from-to >= cpuStep
	}
	return to <= scale(from, memoryLowerRatio) && from-to >= memoryStep
}

func (m *move) outOfBounds() bool {
	return m.from.request < m.rule.Min || m.rule.Max > 0 && m.from.request > m.rule.Max
}

func (m *move) pick(cpu, memory int64) int64 {
	if m.res == size.CPU {
		return cpu
	}
	return memory
}

func (m *move) distance() int64 {
	request, limit := m.to.request-m.from.request, m.to.limit-m.from.limit
	return max(request, -request, limit, -limit)
}

func (m *move) share() float64 {
	return math.Abs(float64(m.to.request-m.from.request)) / float64(max(m.from.request, 1))
}

// take picks the moves to make. Once one is due the other comes along, since the rollout is paid for.
func (c *container) take() {
	var due bool
	var shares float64
	for _, m := range c.moves {
		if m.open() {
			due, shares = due || m.due, shares+m.share()
		}
	}
	due = due || c.gate == GateResponsive && shares >= responsiveShare
	for _, m := range c.moves {
		m.taken = due && m.open()
	}
}
