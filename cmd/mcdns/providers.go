package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/mcdns/mcdns/pkg/writer"
)

// providersOptions are the flags of one provider, or a file of several.
type providersOptions struct {
	single providerOptions
	flags  *pflag.FlagSet
	file   string
}

func (o *providersOptions) addFlags(flags *pflag.FlagSet) {
	o.flags = o.single.flagSet()
	flags.AddFlagSet(o.flags)
	flags.StringVar(&o.file, "providers-config", "", "YAML file of several providers, whose keys are the flags above. Flags that are given are its defaults.")
}

// given returns the provider flags on the command line.
func (o *providersOptions) given() (names []string) {
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			names = append(names, flag.Name)
		}
	})
	return names
}

func (o *providersOptions) targets() ([]writer.Target, error) {
	switch given := o.given(); {
	case o.file != "" && o.single.kind != "":
		return nil, errors.New("--provider and --providers-config exclude each other")
	case o.file != "":
		targets, err := o.readFile()
		if err != nil {
			return nil, fmt.Errorf("--providers-config %s: %w", o.file, err)
		}
		return targets, nil
	case o.single.kind != "":
		if err := o.inheritVariables(); err != nil {
			return nil, err
		}
		target, err := o.single.toTarget("", given)
		return []writer.Target{target}, err
	case len(given) > 0 && !slices.Equal(given, []string{"provider"}):
		return nil, fmt.Errorf("--%s needs --provider or --providers-config", given[len(given)-1])
	default:
		return nil, nil
	}
}

// inheritVariables takes the flags that choose a cloud's zones and credentials from
// the variables in which external-dns has them, so that none is dropped unseen.
func (o *providersOptions) inheritVariables() (err error) {
	kind, _, _ := strings.Cut(strings.ToLower(o.single.kind), "-")
	o.flags.VisitAll(func(flag *pflag.Flag) {
		variable := "EXTERNAL_DNS_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		chooses := strings.HasPrefix(flag.Name, kind+"-") || slices.Contains([]string{"zone-id-filter", "domain-filter", "exclude-domains"}, flag.Name)
		for _, value := range strings.Fields(os.Getenv(variable)) {
			if chooses && kind != "pdns" && kind != "rfc2136" && !flag.Changed && flag.Value.Set(value) != nil {
				err = fmt.Errorf("the variable %s must be of type %s", variable, flag.Value.Type())
			}
		}
	})
	return err
}

func (o *providersOptions) readFile() (targets []writer.Target, _ error) {
	content, err := os.ReadFile(o.file)
	if err != nil {
		return nil, err
	}
	var document, further yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := decoder.Decode(&further); !errors.Is(err, io.EOF) && (err != nil || further.Content[0].Tag != "!!null") {
		return nil, errors.New("it must be one YAML document: remove the second ---")
	}
	var entries []*yaml.Node
	if len(document.Content) > 0 {
		err = eachKey(document.Content[0], func(key string, value *yaml.Node) error {
			if entries = value.Content; key != "providers" || value.Kind != yaml.SequenceNode {
				return fmt.Errorf("unknown key %.40q: the only key is providers, a list", key)
			}
			return nil
		})
	}
	if err != nil || len(entries) == 0 {
		return nil, cmp.Or(err, errors.New("it has no providers: list them under providers"))
	}
	for _, entry := range entries {
		target, err := o.readEntry(entry)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(targets, func(other writer.Target) bool { return other.Name == target.Name }) {
			return nil, fmt.Errorf("line %d: two providers are named %s: give each a name", entry.Line, target.Name)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func (o *providersOptions) readEntry(entry *yaml.Node) (writer.Target, error) {
	options := &providerOptions{}
	flags := options.flagSet()
	// The flags point into options, so this gives them the command line's values.
	*options = o.single
	var name string
	var given []string
	flags.StringVar(&name, "name", "", "")
	if err := eachKey(entry, func(key string, value *yaml.Node) error {
		flag := flags.Lookup(key)
		if flag == nil {
			return fmt.Errorf("unknown key %.40q: the keys are name and the provider flags of mcdns serve --help", key)
		}
		options.pdnsKey.overrideBy(key, given)
		options.rfc2136.secret.overrideBy(key, given)
		options.clouds.cloudflareToken.overrideBy(key, given)
		given = append(given, key)
		values := []*yaml.Node{value}
		if _, isList := flag.Value.(pflag.SliceValue); isList && value.Kind == yaml.SequenceNode {
			values = value.Content
		}
		for _, v := range values {
			// The error does not quote the value, which may be a secret.
			if v = cmp.Or(v.Alias, v); v.Kind != yaml.ScalarNode || v.Tag == "!!null" || flag.Value.Set(v.Value) != nil {
				return fmt.Errorf("%s must be of type %s", key, flag.Value.Type())
			}
		}
		return nil
	}); err != nil {
		return writer.Target{}, err
	}
	target, err := options.toTarget(name, given)
	if err != nil {
		return target, fmt.Errorf("line %d: %w", entry.Line, err)
	}
	return target, nil
}

// eachKey visits a mapping, and adds the line to an error.
func eachKey(mapping *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	if mapping.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: expected keys with values", mapping.Line)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if seen[key.Value] {
			return fmt.Errorf("line %d: %.40q is given twice", key.Line, key.Value)
		}
		seen[key.Value] = true
		if err := visit(key.Value, cmp.Or(pair[1].Alias, pair[1])); err != nil {
			return fmt.Errorf("line %d: %w", key.Line, err)
		}
	}
	return nil
}
