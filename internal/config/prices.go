package config

// Prices turn reserved capacity into money.
type Prices struct {
	CPUCoreMonth   float64 `yaml:"cpuCoreMonth" doc:"The price of one core for a month."`
	MemoryGiBMonth float64 `yaml:"memoryGiBMonth" doc:"The price of one GiB for a month."`
	Currency       string  `yaml:"currency" doc:"The label shown beside amounts."`
}

// Round figures of the order of on-demand cloud machines: enough to rank savings.
func defaultPrices() Prices { return Prices{CPUCoreMonth: 23, MemoryGiBMonth: 3, Currency: "USD"} }

func (p *Prices) check() error {
	const text = "is negative: give a price of 0 or more"
	switch {
	case p.CPUCoreMonth < 0:
		return keyError{"cpuCoreMonth", text}
	case p.MemoryGiBMonth < 0:
		return keyError{"memoryGiBMonth", text}
	}
	return nil
}
