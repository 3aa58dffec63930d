CREATE TABLE public.cairn_checkpoint (
    group_name character varying(128) NOT NULL,
    format_version bigint,
    replay_commits bigint,
    epoch bigint,
    seqno bigint,
    rba bigint,
    trail_id character varying(1000),
    csn character varying(128),
    xids text,
    commit_time timestamp with time zone,
    rewound bigint,
    has_heartbeats bigint,
    last_discard bigint,
    updated_at timestamp with time zone
);
CREATE TABLE public.cairn_discards (
    group_name character varying(128) NOT NULL,
    id bigint NOT NULL,
    format_version bigint,
    discarded_at timestamp with time zone,
    source_table character varying(1000),
    target_table character varying(1000),
    operation character varying(128),
    row_key character varying(1000),
    seqno bigint,
    rba bigint,
    txn_seqno bigint,
    txn_rba bigint,
    csn character varying(128),
    xid character varying(1000),
    commit_time timestamp with time zone,
    whole_txn bigint,
    split_txn bigint,
    map_origin character varying(1000),
    map_index bigint,
    map_count bigint,
    action character varying(128),
    rule_origin character varying(1000),
    record_complete bigint,
    record text,
    source_definition text,
    mapped_changes text,
    error_number bigint,
    sqlstate character varying(128),
    error_message character varying(1000),
    retried_at timestamp with time zone
);
CREATE TABLE public.cairn_state (
    group_name character varying(128) NOT NULL,
    epoch bigint,
    owner_token character varying(128),
    host character varying(1000),
    pid bigint,
    holds_lock bigint,
    beats bigint,
    status character varying(128),
    substatus character varying(128),
    active bigint,
    error bigint,
    message character varying(1000),
    updated_at timestamp with time zone
);
CREATE TABLE public.cairn_trace (
    group_name character varying(128) NOT NULL,
    id bigint NOT NULL,
    logged_at timestamp with time zone,
    host character varying(1000),
    pid bigint,
    status character varying(128),
    substatus character varying(128),
    message text,
    seqno bigint,
    rba bigint,
    data bytea
);
ALTER TABLE ONLY public.cairn_checkpoint
    ADD CONSTRAINT cairn_checkpoint_pkey PRIMARY KEY (group_name);
ALTER TABLE ONLY public.cairn_discards
    ADD CONSTRAINT cairn_discards_pkey PRIMARY KEY (group_name, id);
ALTER TABLE ONLY public.cairn_state
    ADD CONSTRAINT cairn_state_pkey PRIMARY KEY (group_name);
ALTER TABLE ONLY public.cairn_trace
    ADD CONSTRAINT cairn_trace_pkey PRIMARY KEY (group_name, id);
