package recommend

// noiseShare is the least change worth a line in a diff that is made anyway.
const noiseShare = 0.10

// dropRiders leaves out what would only come along with a change that is due: a
// cut beside an urgent raise, which must be safe to merge at once, and noise.
func (c *container) dropRiders() {
	for i, m := range c.moves {
		other := c.moves[1-i]
		switch {
		case !m.taken || m.due:
		case len(m.scaledBy()) > 0:
			m.taken = false // a target is edited only for a change that is due
		case c.gate == GateResponsive && m.share() >= responsiveShare:
		case other.taken && other.due && (m.slight() || other.urgent && m.lowers()):
			m.taken = false
		case !other.due && len(other.scaledBy()) > 0:
			m.taken = false
		}
	}
}

// slight reports whether request and limit both move by less than noiseShare.
func (m *move) slight() bool {
	near := func(from, to int64) bool { return from == to || max(to-from, from-to) < scale(from, noiseShare) }
	return near(m.from.request, m.to.request) && near(m.from.limit, m.to.limit)
}
