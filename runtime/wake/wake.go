// Package wake tells a goroutine that there is something to look at.
package wake

// Up wakes whoever waits on a channel with room for one, now or later. It never waits, and a burst wakes once.
func Up(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}
