package condition

import (
	"encoding/json"
	"fmt"
)

// ReasonTooLarge says that an object would be larger than the API server stores.
const ReasonTooLarge = "TooLarge"

// MaxObjectBytes is etcd's default limit of 1.5 MiB, less room for what the API server adds.
const MaxObjectBytes = 1400 << 10

// Fits reports whether an object is small enough to be stored.
func Fits(object any) bool {
	encoded, _ := json.Marshal(object) // The API's types always can be.
	return len(encoded) <= MaxObjectBytes
}

// TooLarge returns the outcome for something that does not fit.
func TooLarge(what, advice string) Outcome {
	return Outcome{State: Stalled, Reason: ReasonTooLarge, Message: fmt.Sprintf("%s would exceed the %d KiB that one object can hold; %s", what, MaxObjectBytes>>10, advice)}
}
