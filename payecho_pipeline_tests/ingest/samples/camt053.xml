<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><Stmt>
  <Acct><Id><IBAN>DE00100000000000000001</IBAN></Id><Ownr><Nm>Cedar Print</Nm></Ownr></Acct>
  <Bal><Tp><CdOrPrtry><Cd>OPBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">10.00</Amt><CdtDbtInd>DBIT</CdtDbtInd><Dt><Dt>2026-03-09</Dt></Dt></Bal>
  <Bal><Tp><CdOrPrtry><Cd>CLBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">250.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2026-03-13</Dt></Dt></Bal>
  <Ntry>
    <Amt Ccy="EUR">300.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts><Cd>BOOK</Cd></Sts>
    <BookgDt><DtTm>2026-03-10T23:30:00-05:00</DtTm></BookgDt><AcctSvcrRef>B-2026-0001</AcctSvcrRef>
    <NtryDtls>
      <TxDtls>
        <Refs><AcctSvcrRef>B-2026-0001</AcctSvcrRef><EndToEndId>E2E-1</EndToEndId></Refs><Amt Ccy="EUR">100.00</Amt>
        <AmtDtls><InstdAmt><Amt Ccy="USD">110.00</Amt></InstdAmt></AmtDtls>
        <RltdPties><Dbtr><Pty><Nm>Alder Tools</Nm></Pty></Dbtr><DbtrAcct><Id><IBAN>DE00200000000000000002</IBAN></Id></DbtrAcct></RltdPties>
        <RmtInf><Ustrd>INV-1</Ustrd></RmtInf>
      </TxDtls>
      <TxDtls>
        <Refs><AcctSvcrRef>B-2026-0001</AcctSvcrRef><EndToEndId>NOTPROVIDED</EndToEndId></Refs><Amt Ccy="EUR">200.00</Amt>
        <RltdPties><Dbtr><Pty><Nm>Bäckerei Birke</Nm></Pty></Dbtr></RltdPties>
        <RmtInf><Strd><CdtrRefInf><Ref>RF18539007547034</Ref></CdtrRefInf></Strd></RmtInf>
      </TxDtls>
    </NtryDtls>
  </Ntry>
  <Ntry>
    <Amt Ccy="EUR">40.00</Amt><CdtDbtInd>DBIT</CdtDbtInd><RvslInd>true</RvslInd><Sts>BOOK</Sts>
    <BookgDt><Dt>2026-03-11</Dt></BookgDt><AcctSvcrRef>NONREF</AcctSvcrRef>
    <NtryDtls><TxDtls>
      <RltdPties><Dbtr><Nm>Alder Tools</Nm></Dbtr><Cdtr><Nm>Cedar Print</Nm></Cdtr></RltdPties><RmtInf><Ustrd>INV-0</Ustrd></RmtInf>
    </TxDtls></NtryDtls>
  </Ntry>
  <Ntry><Amt Ccy="EUR">999.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts><Cd>PDNG</Cd></Sts></Ntry>
</Stmt></BkToCstmrStmt></Document>
