package gitops

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

var placeholder = regexp.MustCompile(`\{\{\s*(.*?)\s*\}\}`)

// fill returns a copy of a value with the parameters in each of its strings.
func (e *expansion) fill(value any, given parameters) any {
	return MapStrings(value, func(text string) string {
		if e.goTemplate && strings.Contains(text, "{{") {
			return e.execute(text, given)
		}
		return placeholder.ReplaceAllStringFunc(text, func(use string) string {
			name := placeholder.FindStringSubmatch(use)[1]
			if given[name] == "" {
				return ""
			}
			return cmp.Or(lookUp(given, name), e.Unknown)
		})
	})
}

// lookUp returns the parameter at a path with dots, where a key may hold dots too.
func lookUp(given parameters, name string) string {
	if value, ok := given[name]; ok {
		return fmt.Sprint(value)
	}
	for key, value := range given {
		inner, _ := value.(map[string]any)
		if rest, ok := strings.CutPrefix(name, key+"."); ok && lookUp(inner, rest) != "" {
			return lookUp(inner, rest)
		}
	}
	return ""
}

// functions leaves out those of Argo CD's that read the environment or the network.
var functions = sync.OnceValue(sprig.HermeticTxtFuncMap)

func (e *expansion) execute(text string, given parameters) string {
	var out strings.Builder
	parsed, err := template.New("").Funcs(functions()).Funcs(template.FuncMap{"normalize": normalize, "toYaml": toYAML}).Parse(text)
	if err != nil || parsed.Execute(&out, given) != nil {
		return e.Unknown
	}
	return strings.ReplaceAll(out.String(), "<no value>", e.Unknown)
}

func toYAML(value any) (string, error) {
	data, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(data), "\n"), err
}

var notInName = regexp.MustCompile(`[^-a-z0-9.]`)

// normalize makes a text fit for an object's name.
func normalize(text string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-.")
}
