package memo

import "testing"

func TestKeepsWhatIsUsedAndDropsTheRest(t *testing.T) {
	var cache Cache
	computed := map[byte]int{}
	get := func(id byte, size int) {
		text := append(make([]byte, size), id)
		got, err := Get(&cache, "id", text, func([]byte) (int, error) { computed[id]++; return int(id), nil })
		if got != int(id) || err != nil {
			t.Fatalf("text %d gave %d, %v", id, got, err)
		}
	}
	const used, idle = 100, 101
	get(idle, 1)
	for id := range byte(2 * alwaysKept) {
		get(used, 1)
		get(id, cacheBudget/4)
	}
	get(idle, 1)
	if computed[used] != 1 || computed[idle] != 2 {
		t.Errorf("computed the used text %d times and the idle one %d times", computed[used], computed[idle])
	}
}

func TestTrimKeepsAllThatFitAndElseNothing(t *testing.T) {
	const budget = 10 * (entryWeight + 1)
	for _, c := range []struct{ keys, weight, wantComputed int }{{10, 1, 10}, {11, 1, 12}, {1, budget, 2}} {
		var recent Recent[int, int]
		computed := 0
		get := func(key int) {
			_, _ = recent.Get(key, budget, func() (int, int, error) { computed++; return key, c.weight, nil })
		}
		for key := range c.keys {
			get(key)
		}
		recent.Trim()
		get(c.keys - 1)
		if computed != c.wantComputed {
			t.Errorf("%d keys: computed %d results, want %d", c.keys, computed, c.wantComputed)
		}
	}
}
