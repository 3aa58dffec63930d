package apply

import (
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// everyXID stands in Checkpoint.XIDs for all transactions that have its CSN.
const everyXID = "*"

// starting returns the checkpoint under a start's options. They become part of
// it, so that a crash while cairn passes over transactions does not forget them.
func (c Checkpoint) starting(s Start) Checkpoint {
	if s.NoFilterDuplicates {
		c.CSN, c.XIDs, c.Rewound = "", nil, false
	}
	if s.AtCSN.Compare(c.CSN) > 0 {
		c.CSN, c.XIDs, c.Rewound = s.AtCSN, nil, true
	}
	if s.AfterCSN != "" && s.AfterCSN.Compare(c.CSN) >= 0 {
		c.CSN, c.XIDs, c.Rewound = s.AfterCSN, []string{everyXID}, true
	}
	return c
}

// covers reports whether a transaction is to be passed over as applied before.
func (c *Checkpoint) covers(txn *trail.Txn) bool {
	if !c.Rewound {
		return false
	}
	order := txn.CSN.Compare(c.CSN)
	return order < 0 || order == 0 && (slices.Contains(c.XIDs, txn.XID) || slices.Contains(c.XIDs, everyXID))
}

// after returns the checkpoint past a batch.
func (c Checkpoint) after(b *batch) Checkpoint {
	c.Trail, c.XIDs = b.trail, slices.Clone(c.XIDs)
	for i := range b.spans {
		s := &b.spans[i]
		c.Position, c.Time = s.end, s.txn.Time
		c.Heartbeat = c.Heartbeat || s.heartbeat
		if s.commit == nil || s.duplicate {
			continue
		}
		switch order := s.txn.CSN.Compare(c.CSN); {
		case order > 0:
			c.CSN, c.XIDs, c.Rewound = s.txn.CSN, append(c.XIDs[:0], s.txn.XID), false
		case order == 0:
			c.XIDs = append(c.XIDs, s.txn.XID)
		}
	}
	return c
}
