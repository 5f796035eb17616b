package recommend

import (
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/snug-k8s/snug/size"
)

// grain returns the spacing of values that a person would type, about 5% of the amount.
func grain(res size.Resource, amount int64) int64 {
	switch {
	case res == size.Memory:
		return max(4*size.Mi, int64(1)<<bits.Len64(uint64(amount))/32)
	case amount < 100:
		return 5
	case amount < 500:
		return 10
	case amount < 2000:
		return 50
	}
	return 100
}

func roundUp(res size.Resource, amount int64) int64 {
	g := grain(res, amount)
	return (amount + g - 1) / g * g
}

func roundDown(res size.Resource, amount int64) int64 { return amount - amount%grain(res, amount) }

func scale(amount int64, factor float64) int64 { return int64(math.Round(float64(amount) * factor)) }

// measured writes a measurement, which unlike a setting is seldom a whole Mi.
func measured(res size.Resource, amount int64) string {
	if res == size.Memory {
		amount = (amount + size.Mi/2) / size.Mi * size.Mi
	}
	return res.Format(amount)
}

func spell(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%.3g days", math.Floor(d.Hours()/2.4)/10)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", int(d.Hours()))
	}
	return fmt.Sprintf("%d minutes", int(d.Minutes()))
}

func label(res size.Resource) string {
	if res == size.CPU {
		return "CPU"
	}
	return "memory"
}
