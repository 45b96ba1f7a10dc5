package certificate

import (
	"bytes"
	"crypto/x509"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"
)

const name, lifetime = "mcdns.system.svc", 90 * 24 * time.Hour

func trusts(t *testing.T, bundle, cert []byte, at time.Time) bool {
	roots, err := certutil.NewPoolFromBytes(bundle)
	require.NoError(t, err)
	leaf, err := certutil.ParseCertsPEM(cert)
	require.NoError(t, err)
	_, err = leaf[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: at})
	return err == nil
}

func TestNoRotationSurprisesAClient(t *testing.T) {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	data, err := advance(nil, nil, name, now, lifetime)
	require.NoError(t, err)
	served := map[string]bool{}
	for range 200 {
		now = now.Add(time.Duration(random.Int64N(int64(lifetime / 10))))
		before := data
		data, err = advance(before, before["tls.crt"], name, now, lifetime)
		require.NoError(t, err)
		assert.True(t, trusts(t, before["ca.crt"], data["tls.crt"], now), "a client with the old bundle")
		assert.True(t, trusts(t, data["ca.crt"], before["tls.crt"], now), "a replica with the old certificate")
		assert.LessOrEqual(t, bytes.Count(data["ca.crt"], []byte("BEGIN")), 3)
		again, err := advance(data, nil, name, now, lifetime)
		require.NoError(t, err)
		assert.Equal(t, data, again, "a second replica changes nothing")
		served[string(data["tls.crt"])] = true
	}
	assert.Greater(t, len(served), 20)
}

func TestAnUnusableSecretIsReplaced(t *testing.T) {
	now := time.Now()
	expired, err := advance(nil, nil, name, now.Add(-2*lifetime), lifetime)
	require.NoError(t, err)
	renamed, err := advance(nil, nil, "other.system.svc", now, lifetime)
	require.NoError(t, err)
	inUse, err := newPair(name, now, lifetime)
	require.NoError(t, err)
	for _, old := range []map[string][]byte{nil, expired, renamed, {"tls.crt": []byte("junk")}} {
		data, err := advance(old, inUse.certPEM, name, now, lifetime)
		require.NoError(t, err)
		assert.True(t, trusts(t, data["ca.crt"], data["tls.crt"], now))
		assert.True(t, trusts(t, data["ca.crt"], inUse.certPEM, now))

		data, err = advance(data, data["tls.crt"], name, now.Add(2*maxOverlap), lifetime)
		require.NoError(t, err)
		assert.False(t, trusts(t, data["ca.crt"], inUse.certPEM, now), "a replaced key is not trusted for long")
	}
}

func TestAGivenCertificateIsLeftAlone(t *testing.T) {
	cert, key, err := certutil.GenerateSelfSignedCertKey(name, nil, nil)
	require.NoError(t, err)
	given := map[string][]byte{"tls.crt": cert, "tls.key": key}
	data, err := advance(given, nil, name, time.Now(), lifetime)
	require.NoError(t, err)
	assert.Equal(t, given, data)
}
