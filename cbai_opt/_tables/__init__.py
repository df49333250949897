"""From any table to data: `opening` checks the options, and `reading` cleans the table and reduces it to a log."""
