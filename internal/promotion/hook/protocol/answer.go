package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
)

// The results that a webhook may give.
const (
	Pass    = "pass"
	Fail    = "fail"
	Pending = "pending"
)

const maxOutputs, maxOutputBytes = 64, 16 << 10

// Answer is what a webhook has said.
type Answer struct {
	Result, Message string
	Outputs         map[string]string
}

// Parse reads the body of an answer. Its outputs go through redact.
func Parse(body []byte, redact func(string) string) (Answer, error) {
	var said struct {
		Result  string         `json:"result"`
		Message string         `json:"message"`
		Outputs map[string]any `json:"outputs"`
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\xef\xbb\xbf"))))
	decoder.UseNumber()
	if decoder.Decode(&said) != nil || decoder.More() || said.Result != Pass && said.Result != Fail && said.Result != Pending {
		return Answer{}, errors.New("its answer is not a JSON object with the result pass, fail or pending")
	}
	answer := Answer{Result: said.Result, Message: said.Message, Outputs: map[string]string{}}
	for name, value := range said.Outputs {
		text, ok := value.(string)
		if !ok {
			encoded, _ := json.Marshal(value) // It was decoded from JSON.
			text = string(encoded)
		}
		answer.Outputs[redact(name)] = redact(text)
	}
	return answer, nil
}

// AddTo returns a promotion's outputs with all of the answer's, or an error if they do not fit.
func (a Answer) AddTo(soFar map[string]string) (map[string]string, error) {
	outputs, size := map[string]string{}, 0
	maps.Copy(outputs, soFar)
	maps.Copy(outputs, a.Outputs)
	for name, value := range outputs {
		size += len(name) + len(value)
	}
	if len(outputs) > maxOutputs || size > maxOutputBytes {
		return nil, fmt.Errorf("a promotion keeps at most %d outputs and %d bytes of them, and this answer makes %d and %d", maxOutputs, maxOutputBytes, len(outputs), size)
	}
	return outputs, nil
}
