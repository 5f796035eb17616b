package config

// Actuator holds what only snug actuate reads.
type Actuator struct {
	Paused bool `yaml:"paused" doc:"Start no resize and no eviction. Pods stay as they are."`
}
