package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/cli"
	"github.com/mcdns/mcdns/pkg/hostapi"
)

const (
	stagingAPIService = "v1alpha1." + hostapi.StagingGroup
	// The host reverts every change to an APIService that has this label.
	automanagedLabel = "kube-aggregator.kubernetes.io/automanaged"
)

// staged is the path of a resource in mcdns, whoever has the real group.
func staged(resource, namespace string) string {
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return path.Join("/apis", hostapi.StagingGroup, "v1alpha1", namespace, resource)
}

// wayToMCDNS returns the spec of an APIService that leads there.
func (m *migration) wayToMCDNS(ctx context.Context) (apiregistrationv1.APIServiceSpec, error) {
	if m.aggregated() {
		return m.apiService.Spec, nil
	}
	spec := apiregistrationv1.APIServiceSpec{
		Group: v1alpha1.GroupName, Version: "v1alpha1", GroupPriorityMinimum: 1000, VersionPriority: 15,
		Service: &apiregistrationv1.ServiceReference{Namespace: m.SystemNamespace, Name: m.Service, Port: &m.Port}, CABundle: m.CA,
	}
	if m.CA != nil {
		return spec, nil
	}
	secret, err := m.Kubernetes.CoreV1().Secrets(m.SystemNamespace).Get(ctx, m.TLSSecret, metav1.GetOptions{})
	if spec.CABundle = secret.Data["ca.crt"]; len(spec.CABundle) == 0 {
		return spec, fmt.Errorf("mcdns's certificate authority is not in Secret %s/%s (%w): install mcdns without its APIService first, or give --service-ca",
			m.SystemNamespace, m.TLSSecret, cmp.Or(err, errors.New("it has no ca.crt")))
	}
	return spec, nil
}

// point makes or changes an APIService, and takes it from the host in the same write.
func (m *migration) point(ctx context.Context, group string) error {
	spec, err := m.wayToMCDNS(ctx)
	if err != nil {
		return err
	}
	spec.Group = group
	name := spec.Version + "." + group
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		existing, err := m.client.APIService(ctx, name)
		if err != nil {
			return err
		}
		if existing == nil {
			return hostapi.Send(ctx, m.client, http.MethodPost, apiregistrationv1.APIService{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, hostapi.APIServices)
		}
		existing.Spec = spec
		delete(existing.Labels, automanagedLabel)
		return hostapi.Send(ctx, m.client, http.MethodPut, existing, hostapi.APIServices, name)
	})
}

func (m *migration) stage(ctx context.Context) error {
	if err := m.point(ctx, hostapi.StagingGroup); err != nil {
		return err
	}
	if err := cli.Await(ctx, m.Timeout, func(ctx context.Context) error {
		_, err := hostapi.List[object](ctx, m.client, staged("domains", ""), 1)
		if object, _ := m.client.APIService(ctx, stagingAPIService); err != nil && object != nil && len(object.Status.Conditions) > 0 {
			return fmt.Errorf("%w (%s)", err, object.Status.Conditions[0].Message)
		}
		return err
	}); err != nil {
		return fmt.Errorf("the host cannot reach mcdns: %w; check that it runs, and --service, --service-port and --service-ca", err)
	}
	m.Say("mcdns answers through the passing APIService %s.", stagingAPIService)
	return nil
}

// switchAPIService returns once the host has acted on it.
func (m *migration) switchAPIService(ctx context.Context) (err error) {
	if !m.aggregated() {
		if err := m.point(ctx, v1alpha1.GroupName); err != nil {
			return err
		}
	}
	return cli.Await(ctx, m.Timeout, func(ctx context.Context) error {
		if m.apiService, err = m.client.APIService(ctx, hostapi.APIServiceName); err != nil {
			return err
		}
		_, err := m.API.MemberClusters().List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
}
