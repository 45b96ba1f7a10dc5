package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mcdns/mcdns/pkg/provider"
)

// secretOption is a credential given as it is, in a file, or in a variable.
type secretOption struct{ flag, value, file, variable string }

func (o *secretOption) addFlags(flags *pflag.FlagSet, name, usage string) {
	o.flag = name
	flags.StringVar(&o.value, name, "", usage+" Other users of the machine can see it, so prefer the next two.")
	flags.StringVar(&o.file, name+"-file", "", "File that holds --"+name+". It is read for each request.")
	flags.StringVar(&o.variable, name+"-env", o.defaultVariable(), "Environment variable that holds --"+name+", if neither is given.")
}

func (o *secretOption) upperName() string {
	return strings.ToUpper(strings.ReplaceAll(o.flag, "-", "_"))
}

func (o *secretOption) defaultVariable() string {
	return "MCDNS_" + o.upperName()
}

// overrideBy forgets the inherited forms of the secret if a key is one of them.
func (o *secretOption) overrideBy(key string, given []string) {
	isOurs := func(key string) bool { return strings.TrimSuffix(strings.TrimSuffix(key, "-file"), "-env") == o.flag }
	if isOurs(key) && !slices.ContainsFunc(given, isOurs) {
		*o = secretOption{flag: o.flag, variable: o.defaultVariable()}
	}
}

func (o *secretOption) secret() (provider.Secret, error) {
	if o.value != "" && o.file != "" {
		return nil, fmt.Errorf("--%s and --%[1]s-file exclude each other", o.flag)
	}
	_, err := o.read()
	return o.read, err
}

func (o *secretOption) read() (string, error) {
	value := cmp.Or(o.value, os.Getenv(o.variable))
	if o.variable == o.defaultVariable() {
		value = cmp.Or(value, os.Getenv("EXTERNAL_DNS_"+o.upperName()))
	}
	if o.file != "" {
		content, err := os.ReadFile(o.file)
		if err != nil {
			return "", fmt.Errorf("--%s-file: %w", o.flag, err)
		}
		value = string(content)
	}
	switch value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")); {
	case value == "":
		return "", fmt.Errorf("--%s is empty: give it, --%[1]s-file, or the variable %s", o.flag, o.variable)
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' }):
		return "", fmt.Errorf("--%s must be one line of UTF-8 text", o.flag)
	}
	return value, nil
}
