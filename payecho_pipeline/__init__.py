"""PayEcho: from invoices and bank statements to a daily worklist for the receivables team."""
