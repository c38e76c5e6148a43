package bridge

import (
	"sync"

	"github.com/grantway/grantway/runtime/wake"
)

// mailbox is a queue of messages for one reader. A writer never waits for the reader,
// so a peer that stops reading holds up nobody else.
type mailbox struct {
	// ready has a value when take may have something new.
	ready chan struct{}
	limit int

	mu       sync.Mutex
	messages [][]byte
	bytes    int
	closed   bool
}

func newMailbox(limit int) *mailbox { return &mailbox{ready: make(chan struct{}, 1), limit: limit} }

// put reports false if the mailbox is closed, or already holds its limit in bytes.
func (m *mailbox) put(message []byte) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed || m.bytes >= m.limit {
		return false
	}
	m.messages, m.bytes = append(m.messages, message), m.bytes+len(message)
	wake.Up(m.ready)
	return true
}

// close ends the queue after what is in it.
func (m *mailbox) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	wake.Up(m.ready)
}

func (m *mailbox) take() (messages [][]byte, closed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages, m.messages, m.bytes = m.messages, nil, 0
	return messages, m.closed
}
