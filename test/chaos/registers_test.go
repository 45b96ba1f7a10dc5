package chaos

import (
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
)

func TestTheCheckerSeesLostAndForkedWrites(t *testing.T) {
	inTurn := func(operations ...operation) bool {
		r := &registers{started: time.Now()}
		for i, op := range operations {
			r.history = append(r.history, porcupine.Operation{Input: op, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		return r.linearizable()
	}
	assert.True(t, inTurn(operation{to: 1}, operation{from: 1, to: 2, unsure: true}, operation{from: 1}))
	assert.False(t, inTurn(operation{to: 1}, operation{from: 0}), "a lost write")
	assert.False(t, inTurn(operation{to: 1}, operation{to: 2}), "two writes over one value")
	assert.False(t, inTurn(operation{from: 7}), "a refused write that shows")
}
