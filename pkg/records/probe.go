package records

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"time"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/dnsname"
)

// Probe is one check of one address, with the defaults filled in. Records that ask for the same share it.
type Probe struct {
	Protocol            v1alpha1.ProbeProtocol
	Address             netip.AddrPort
	Path, Host          string
	Interval, Timeout   time.Duration
	Failures, Successes int32
}

// Key names a Probe in an Input.
func (p Probe) Key() string {
	key, _ := json.Marshal(p)
	return string(key)
}

// ProbeOf undoes Key.
func ProbeOf(key string) (p Probe, err error) {
	err = json.Unmarshal([]byte(key), &p)
	return p, err
}

// Health is what is known of a Probe. The zero value is one that has no verdict yet.
type Health struct {
	Up bool
	// Failure says why the address is down, and Refusal why it is not probed.
	Failure, Refusal string
}

func newProbe(spec *v1alpha1.Probe, host, address string) Probe {
	ip, _ := netip.ParseAddr(address)
	p := Probe{
		Protocol: cmp.Or(spec.Protocol, v1alpha1.ProbeTCP), Interval: spec.Interval.Or(10 * time.Second),
		Failures: cmp.Or(spec.FailureThreshold, 3), Successes: cmp.Or(spec.SuccessThreshold, 2),
	}
	p.Timeout = spec.Timeout.Or(min(3*time.Second, p.Interval))
	port := int32(80)
	if p.Protocol == v1alpha1.ProbeHTTPS {
		port = 443
	}
	p.Address = netip.AddrPortFrom(ip, uint16(*cmp.Or(spec.Port, &port))) //nolint:gosec // Validated to fit.
	if p.Protocol != v1alpha1.ProbeTCP {
		// A wildcard is no host, and gives none.
		p.Host, _ = dnsname.Canonical(cmp.Or(spec.Host, host), dnsname.Host)
		p.Path = cmp.Or(spec.Path, "/")
	}
	return p
}

// probe drops the addresses that fail, and keeps those of a Lost cluster that pass.
func (e *evaluation) probe(host string, findings []finding) {
	if e.policy.Probe == nil {
		return
	}
	health, anyMayWork := map[string]Health{}, false
	for _, f := range findings {
		for _, address := range f.offer.Addresses {
			if f.reason == v1alpha1.ClusterServing || f.withdrawn {
				key := newProbe(e.policy.Probe, host, address).Key()
				e.read(Input{Kind: InputProbe, Name: key})
				h := e.world.Health(key)
				health[address], anyMayWork = h, anyMayWork || h.Up || (h.Failure == "" && !f.withdrawn)
				e.result.Pending = e.result.Pending || h == Health{}
			}
		}
	}
	for i := range findings {
		if f := &findings[i]; f.reason == v1alpha1.ClusterServing || f.withdrawn {
			f.judgeHealth(health, anyMayWork)
		}
	}
}

func (f *finding) judgeHealth(health map[string]Health, anyMayWork bool) {
	var notes []string
	for _, address := range f.offer.Addresses {
		if h := health[address]; h.Failure != "" {
			notes = append(notes, address+" fails its probe ("+h.Failure+")")
		} else if h.Refusal != "" {
			notes = append(notes, address+" is not probed ("+h.Refusal+")")
		}
	}
	if len(notes) > 0 {
		f.note("%s", list(notes))
	}
	passing := f.offer.without(func(address string) bool {
		return health[address].Failure != "" || (f.withdrawn && !health[address].Up)
	})
	switch {
	case !anyMayWork:
		f.note("since every address fails, the fault may be the probe's, and all are kept")
	case len(passing.Addresses) > 0 && f.withdrawn:
		f.reason, f.withdrawn, f.unknown, f.offer = v1alpha1.ClusterServing, false, false, passing
		f.note("%s passes its probe, and stays", list(passing.Addresses))
	case len(passing.Addresses) > 0:
		f.offer = passing
	case !f.withdrawn:
		f.reason = v1alpha1.ClusterProbeFailed
		f.note("check the load balancer, and the way to it from the host")
	}
}

// probeHost is empty for a Service, whose load balancer does not route by name.
func (e *evaluation) probeHost(host string) string {
	if _, isService := e.names.claimant.(*v1alpha1.ServiceDNSRecord); isService {
		return ""
	}
	return host
}
