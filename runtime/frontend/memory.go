package frontend

import (
	"bytes"
	"sync"

	"github.com/grantway/grantway/runtime/fault"
)

// Large requests and replies share a budget of memory for as long as they run, and no caller gets over half of it.
// One of any size within the limit fits in a caller's half.
const (
	smallRequest = 128 << 10
	freeMemory   = 512 << 10
	memoryBudget = 512 << 20
	callerShare  = memoryBudget / 2

	// A text is held as it came, as its strings, and as it goes out.
	copies = 3
	// What checks need beside the text: a slot for each value, and a map for each object.
	bytesPerValue  = 48
	bytesPerObject = 350
)

// decodedSize is a cheap upper estimate of the memory that a JSON text takes while it is a call.
func decodedSize(text []byte) int {
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	return copies*len(text) + bytesPerValue*(count(",")+count("[")) + bytesPerObject*count("{")
}

type memory struct {
	mu       sync.Mutex
	total    int
	byCaller map[string]int
}

// hold raises what an exchange has of the budget to size.
func (x *Exchange) hold(size int) error {
	m, more := x.memory, min(size, callerShare)-x.held
	if x.held == 0 && x.Caller != nil {
		x.holder = x.Caller.Name
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.total+more > memoryBudget || m.byCaller[x.holder]+more > callerShare {
		return fault.Busy("Large requests may take %d MiB of memory at once, and one caller's half of that.", memoryBudget>>20)
	}
	if m.byCaller == nil {
		m.byCaller = map[string]int{}
	}
	m.total, x.held = m.total+more, x.held+more
	if m.byCaller[x.holder] += more; m.byCaller[x.holder] == 0 {
		delete(m.byCaller, x.holder)
	}
	return nil
}
