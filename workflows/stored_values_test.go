package workflows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"github.com/nightbump/nightbump/internal/testkit/frozen"
)

// storedValue is one payload of a history, under its name in storedTypes.
type storedValue struct {
	name     string
	payloads *common.Payloads
}

func storedValues(past *history.History) (values []storedValue) {
	add := func(name, part string, payloads *common.Payloads) {
		values = append(values, storedValue{name: name}, storedValue{name + part, payloads})
	}
	started := map[int64]string{} // activities and updates, by the ID of their first event
	for _, event := range past.GetEvents() {
		switch event.GetEventType() {
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
			a := event.GetWorkflowExecutionStartedEventAttributes()
			add("workflow "+a.GetWorkflowType().GetName(), " input", a.GetInput())
			if a.GetInitiator() == enums.CONTINUE_AS_NEW_INITIATOR_WORKFLOW {
				add("carried state of "+a.GetWorkflowType().GetName(), "", nil)
			}
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
			a := event.GetWorkflowExecutionContinuedAsNewEventAttributes()
			add("workflow "+a.GetWorkflowType().GetName(), " input", a.GetInput())
		case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
			a := event.GetActivityTaskScheduledEventAttributes()
			started[event.GetEventId()] = "activity " + a.GetActivityType().GetName()
			add(started[event.GetEventId()], " input", a.GetInput())
		case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
			a := event.GetActivityTaskCompletedEventAttributes()
			add(started[a.GetScheduledEventId()], " result", a.GetResult())
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
			a := event.GetWorkflowExecutionSignaledEventAttributes()
			add("signal "+a.GetSignalName(), "", a.GetInput())
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_ACCEPTED:
			input := event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest().GetInput()
			started[event.GetEventId()] = "update " + input.GetName()
			add(started[event.GetEventId()], " input", input.GetArgs())
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_COMPLETED:
			a := event.GetWorkflowExecutionUpdateCompletedEventAttributes()
			add(started[a.GetAcceptedEventId()], " result", a.GetOutcome().GetSuccess())
		}
	}
	return values
}

// Replay proves nothing of a call that is in no history.
func TestEveryReleasedNameIsInAHistory(t *testing.T) {
	recorded := map[string]bool{}
	for _, path := range historyFiles(t) {
		for _, value := range storedValues(readHistory(t, path)) {
			recorded[value.name] = true
		}
	}
	for _, name := range append(frozen.Promised(t, "stored-names"), "carried state of Bump", "carried state of Fleet") {
		leavesNoEvent := strings.HasPrefix(name, "query ") || strings.HasPrefix(name, "marker ")
		if !recorded[name] && !leavesNoEvent {
			t.Errorf("no history has the %s", name)
		}
	}
}

// Replay compares only the calls that a workflow makes, so it would not notice one that forgets a field.
// The values include the state that bumps and fleets carried when they continued as new.
func TestStoredValuesSurviveARoundTrip(t *testing.T) {
	types, reported := currentTypes(), map[string]bool{}
	for _, path := range historyFiles(t) {
		for _, value := range storedValues(readHistory(t, path)) {
			for _, payload := range value.payloads.GetPayloads() {
				if len(payload.GetData()) == 0 || reported[value.name] {
					continue
				}
				if err := roundTrip(payload.GetData(), types[value.name]); err != nil {
					t.Errorf("%s: %s: %v", path, value.name, err)
					reported[value.name] = true
				}
			}
		}
	}
}

func roundTrip(stored []byte, of reflect.Type) error {
	if of == nil {
		return fmt.Errorf("no type takes %.100s", stored)
	}
	value := reflect.New(of).Interface()
	if err := json.Unmarshal(stored, value); err != nil {
		return err
	}
	again, err := json.Marshal(value)
	if err != nil || bytes.Equal(stored, again) {
		return err
	}
	var before, after any
	if err := json.Unmarshal(stored, &before); err != nil {
		return err
	}
	if err := json.Unmarshal(again, &after); err != nil {
		return err
	}
	return firstLoss("", before, after)
}

// firstLoss allows new fields, and the omission of a zero, which decodes to the same.
func firstLoss(path string, before, after any) error {
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, field := range before {
			if err := firstLoss(path+"."+name, field, fields[name]); err != nil {
				return err
			}
		}
	case []any:
		elements, _ := after.([]any)
		if len(elements) != len(before) {
			return fmt.Errorf("%s had %d elements, and now has %d", path, len(before), len(elements))
		}
		for i := range before {
			if err := firstLoss(path+"[]", before[i], elements[i]); err != nil {
				return err
			}
		}
	default:
		omitted := after == nil && slices.Contains([]any{false, 0.0, "", "0001-01-01T00:00:00Z"}, before)
		if before != after && !omitted {
			return fmt.Errorf("%s was %v, and is now %v", path, before, after)
		}
	}
	return nil
}
