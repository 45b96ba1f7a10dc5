package dnsname

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCanonical(t *testing.T) {
	label63 := strings.Repeat("a", 63)
	name253 := strings.Repeat(label63+".", 3) + strings.Repeat("b", 61)
	for _, c := range []struct {
		in     string
		syntax Syntax
		want   string
	}{
		{"Example.COM.", Host, "example.com"},
		{"BÜCHER.example", Host, "xn--bcher-kva.example"},
		{"bu\u0308cher.example", Host, "xn--bcher-kva.example"},
		{"XN--BCHER-KVA.example", Host, "xn--bcher-kva.example"},
		{"faß.example", Host, "xn--fa-hia.example"},
		{"例え。テスト。", Host, "xn--r8jz45g.xn--zckzah"},
		{"r3---sn.example", Host, "r3---sn.example"},
		{"*.Bücher.example.", Wildcard, "*.xn--bcher-kva.example"},
		{"_sip._tcp.example", Underscore, "_sip._tcp.example"},
		{"*", Wildcard | Relative, "*"},
		{"v.2", Relative, "v.2"},
		{name253 + ".", Host, name253},
	} {
		got, err := Canonical(c.in, c.syntax)
		require.NoError(t, err, c.in)
		assert.Equal(t, c.want, got)
	}

	for in, complaint := range map[string]string{
		"":                             "empty",
		".":                            "empty",
		"a..example":                   "empty label",
		"example..":                    "empty label",
		"https://example.com":          "URL",
		"example.com\n":                `'\n'`,
		"bücher.example\n":             `'\n'`,
		"a b.example":                  `' '`,
		"a_b.example":                  `'_'`,
		"a.*.example":                  "whole first label",
		"*":                            "whole first label",
		"-a.example":                   "hyphen",
		"192.0.2.1":                    "IP address",
		"\xff.example":                 "UTF-8",
		"xn--a.example":                "internationalized",
		label63 + "a.example":          "63 bytes",
		strings.Repeat("ü", 60) + ".a": "63 bytes",
		name253 + "b":                  "253 bytes",
		"*." + name253:                 "253 bytes",
		strings.Repeat("ü", 1<<20):     "253 bytes",
	} {
		_, err := Canonical(in, Wildcard)
		assert.ErrorContains(t, err, complaint, "%.80q", in)
	}
}

func TestCanonicalFormIsValidAndStable(t *testing.T) {
	valid := regexp.MustCompile(`^(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	pieces := []string{"a", "Z", "7", ".", ".", "-", "_", "*", "*.", "ü", "ß", "İ", "。", "א", "xn--", "\u200d", "\u00ad", "＊", " ", "\n", "com"}
	random := rand.New(rand.NewPCG(1, 1))
	accepted := 0
	for range 20000 {
		var in strings.Builder
		for range 1 + random.IntN(6) {
			in.WriteString(pieces[random.IntN(len(pieces))])
		}
		name, err := Canonical(in.String(), Wildcard|Underscore)
		if err != nil {
			continue
		}
		accepted++
		require.Regexp(t, valid, name, "from %q", in.String())
		again, err := Canonical(strings.ToUpper(name)+".", Wildcard|Underscore)
		require.NoError(t, err, "%q from %q", name, in.String())
		require.Equal(t, name, again)
	}
	assert.Greater(t, accepted, 1000)
}
