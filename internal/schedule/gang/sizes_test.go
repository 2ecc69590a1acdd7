package gang

import (
	"encoding/json"
	"testing"
)

func TestATicketIsReadOnlyIfItsQuantitiesAreCheapToParse(t *testing.T) {
	for sizes, readable := range map[string]bool{
		`{"w": {"cpu": "1500m", "memory": "2Gi", "example.com/gpu": "1e3"}}`: true,
		`{"w": {"cpu": "1e-2000000000"}}`:                                    false,
		`{"w": {"cpu": 1e-2000000000}}`:                                      false,
		`{"w": {"cpu": "1e-2000000000", "cpu": "1"}}`:                        true,
	} {
		var ticket Ticket
		err := json.Unmarshal([]byte(`{"sizes": `+sizes+`}`), &ticket)
		if (err == nil) != readable || (readable && len(ticket.Sizes["w"]) == 0) {
			t.Errorf("%s gives %v and the error %v", sizes, ticket.Sizes, err)
		}
	}
}
