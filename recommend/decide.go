package recommend

// Decide returns a decision for each container, init containers first.
func Decide(_ Input) []Decision { return nil }
