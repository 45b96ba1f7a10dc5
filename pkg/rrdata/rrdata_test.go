package rrdata

import (
	"math/rand/v2"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
)

func TestTextSurvivesTheWireAndAZoneFile(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	const alphabet = "ab 019\"\\;()\n\x00\xff"
	for range 1000 {
		text := make([]byte, random.IntN(600))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		rr, err := ToRR("a.example", "TXT", 1, string(text))
		require.NoError(t, err)

		wire, err := (&dns.Msg{Answer: []dns.RR{rr}}).Pack()
		require.NoError(t, err)
		var received dns.Msg
		require.NoError(t, received.Unpack(wire))
		require.Equal(t, string(text), Value(received.Answer[0]))

		parsed, err := Parse("a.example", "TXT", Text(rr))
		require.NoError(t, err)
		require.Equal(t, string(text), Value(parsed))
	}
}
