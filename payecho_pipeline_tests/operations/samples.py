import socket

INVOICES = """
    invoice_number,customer_id,customer_name,issued_on,due_on,amount
    INV-1,C1,"Müller, ""Söhne"" & Co",2024-01-01,2024-01-31,100.10
    INV-2,C1,"Müller, ""Söhne"" & Co",2024-01-02,2024-02-01,200
"""
BANK = """
    transaction_id,booked_on,amount,description
    T1,2024-02-10,100.10,INV-1
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
