-- Run as a superuser in the database `shop`, with psql -v password=...
CREATE ROLE agent_reader LOGIN PASSWORD :'password' CONNECTION LIMIT 5;

-- The grants are what makes it read-only. The first two take rights from every role that relies on PUBLIC's.
REVOKE TEMPORARY ON DATABASE shop FROM PUBLIC;
REVOKE CREATE ON SCHEMA public FROM PUBLIC;
GRANT SELECT ON customers TO agent_reader;

-- Defaults, which a session can change for itself.
ALTER ROLE agent_reader SET default_transaction_read_only = on;
ALTER ROLE agent_reader SET statement_timeout = '3s';
ALTER ROLE agent_reader SET lock_timeout = '1s';
ALTER ROLE agent_reader SET client_connection_check_interval = '1s';

-- Only a superuser can change these.
ALTER ROLE agent_reader SET log_statement = 'all';
ALTER ROLE agent_reader SET temp_file_limit = '1GB';
