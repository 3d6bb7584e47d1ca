/* Lays out the report, and writes its opening and its account of the record's integrity. */
#include "report/report.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "report/kills.h"
#include "report/tables.h"

#include <sys/param.h>

static void scope_write(struct page *page, const struct audit_filter *filter, const struct findings *findings,
			const struct verification *proof)
{
	page_add(page, "<table class=\"facts\">");
	page_fact(page, "Host", "Servidor");
	PAGE_ADD(page, findings->kernel.length ? "{text}, Linux {text}" : "{text}",
		 { buffer_span(&findings->hostname) }, { buffer_span(&findings->kernel) });
	page_fact(page, "Period", "Período");
	PAGE_SAY(page, "{time} to {time} (all times are UTC)", "{time} a {time} (todos os horários em UTC)",
		 { .number = filter->since_ns ? filter->since_ns : proof->first_ns },
		 { .number = filter->until_ns ? filter->until_ns : MAX(proof->last_ns, filter->since_ns) });
	page_fact(page, "Scope", "Abrangência");
	if (filter->sandbox)
		PAGE_ADD(page, "sandbox {raw}", { span_of(filter->sandbox) });
	else
		page_say(page, "all sandboxes", "todos os sandboxes");
	for (const char *const *label = filter->labels; label && *label; label++)
		PAGE_SAY(page, ", with the label {raw}", ", com o rótulo {raw}", { span_of(*label) });
	page_fact(page, "Made", "Emissão");
	PAGE_SAY(page, "{time}, by cordon " CORDON_VERSION, "{time}, pelo cordon " CORDON_VERSION,
		 { .number = when_now_ns() });
	page_table_end(page);
}

static void figure_write(struct page *page, uint64_t number, const char *english, const char *portuguese)
{
	PAGE_ADD(page, "<div><b>{number}</b>", { .number = number });
	page_say(page, english, portuguese);
	page_add(page, "</div>");
}

static void outcome_write(struct page *page, const struct verification *proof)
{
	if (proof->fault_count)
		page_say(page,
			 "<p class=\"bad\"><b>The record does NOT verify.</b> What this report says may be "
			 "false or incomplete.</p>",
			 "<p class=\"bad\"><b>O registro NÃO passou na verificação.</b> O conteúdo deste "
			 "relatório pode ser falso ou incompleto.</p>");
	else
		page_say(page,
			 "<p class=\"good\"><b>The record verifies.</b> Its hash chain is unbroken and its "
			 "signatures are good.</p>",
			 "<p class=\"good\"><b>O registro passou na verificação.</b> A cadeia de hashes está "
			 "íntegra e as assinaturas são válidas.</p>");
}

static void summary_write(struct page *page, const struct findings *findings,
			  const struct verification *proof)
{
	page_add(page, "<div class=\"figures\">");
	figure_write(page, findings->run_count, "Sandboxes", "Sandboxes");
	figure_write(page, findings->events, "Events", "Eventos");
	figure_write(page, findings->tallies[TALLY_LABELS].total, "Labelled data", "Dados rotulados");
	figure_write(page, findings->tallies[TALLY_DENIALS].total, "Denials", "Negações");
	figure_write(page, findings->kill_count, "Kills", "Interrupções");
	page_add(page, "</div>");
	outcome_write(page, proof);
	if (findings->lost || findings->tallies[TALLY_GAPS].total || proof->pruned)
		page_say(page,
			 "<p>Some events were lost or have passed their retention. The last section says "
			 "which.",
			 "<p>Alguns eventos foram perdidos ou excederam o prazo de retenção. A última seção "
			 "os indica.");
	page_say(page,
		 "<p class=\"note\">This report is evidence for articles 37 (records of processing), 46 "
		 "(security measures) and "
		 "48 (notice of incidents) of Brazil's LGPD, Law 13.709/2018. It does not by itself "
		 "establish compliance, and "
		 "is not legal advice. A sandbox is one isolated run of an agent.",
		 "<p class=\"note\">Este relatório serve de evidência para os artigos 37 (registro das "
		 "operações de tratamento), 46 "
		 "(medidas de segurança) e 48 (comunicação de incidentes) da LGPD, Lei nº 13.709/2018. Por "
		 "si só, não comprova "
		 "conformidade nem constitui parecer jurídico. Um sandbox é uma execução isolada de um "
		 "agente.");
}

static void faults_write(struct page *page, const struct verification *proof)
{
	static const char *const phrases[FAULT_KINDS][2] = {
		[FAULT_CHANGED] = { "changed", "alteração" },
		[FAULT_REMOVED] = { "removed", "remoção" },
		[FAULT_REORDERED] = { "reordered", "troca de ordem" },
		[FAULT_INSERTED] = { "a line was inserted before it", "inserção de uma linha antes dele" },
		[FAULT_CUT_OFF] = { "cut off the end", "corte do final" },
		[FAULT_REWRITTEN] = { "rewritten, against a signed checkpoint",
				      "reescrita, contrariando um ponto de verificação assinado" },
		[FAULT_WRONG_KEY] = { "signed by another key", "assinatura de outra chave" },
		[FAULT_NO_ANCHOR] = { "no valid anchor shows that it is the last",
				      "nenhuma âncora válida mostra que é o último" },
	};

	page_fact(page, "Faults", "Falhas");
	PAGE_ADD(page, "{number}", { .number = proof->fault_count });
	for (uint64_t i = 0; i < MIN(proof->fault_count, VERIFY_MAX_FAULTS); i++) {
		const struct fault *fault = &proof->faults[i];

		if (fault->first == fault->last)
			PAGE_SAY(page, "<br>Record {number}: ", "<br>Registro {number}: ",
				 { .number = fault->first });
		else
			PAGE_SAY(page, "<br>Records {number} to {number}: ",
				 "<br>Registros {number} a {number}: ", { .number = fault->first },
				 { .number = fault->last });
		page_add(page, phrases[fault->kind][page->language]);
	}
}

static void digest_write(struct page *page, const struct digest *digest)
{
	page_add(page, "<code>");
	digest_add(page->out, digest);
	page_add(page, "</code>");
}

static void trust_write(struct page *page, const struct verify_options *trust,
			const struct verification *proof)
{
	page_fact(page, "Public key (Ed25519)", "Chave pública (Ed25519)");
	if (proof->has_key)
		digest_write(page, &proof->key);
	else
		page_add(page, "—");
	if (proof->has_key && !trust->key_count)
		page_say(page, "<br>Taken from the record. Compare it with a copy that you trust.",
			 "<br>Obtida do próprio registro. Compare-a com uma cópia de sua confiança.");
	page_fact(page, "Checkpoints from another host", "Pontos de verificação externos");
	if (trust->checkpoints)
		PAGE_SAY(page, "They agree up to record {number}.", "Conferem até o registro {number}.",
			 { .number = proof->witnessed_seq });
	else
		page_say(page,
			 "None given. Only they can show that the host's administrator did not rewrite the "
			 "record.",
			 "Nenhum informado. Só eles podem mostrar que o administrador do servidor não "
			 "reescreveu o registro.");
}

static void integrity_write(struct page *page, const struct verify_options *trust,
			    const struct findings *findings, const struct verification *proof)
{
	page_say(page, "<h2>Integrity of the record</h2>", "<h2>Integridade do registro</h2>");
	outcome_write(page, proof);
	page_add(page, "<table class=\"facts\">");
	if (proof->fault_count)
		faults_write(page, proof);
	page_fact(page, "Records checked", "Registros verificados");
	PAGE_SAY(page, "{number}, of all sandboxes and periods; signed up to number {number} of {number}",
		 "{number}, de todos os sandboxes e períodos; assinados até o número {number} de {number}",
		 { .number = proof->records }, { .number = proof->signed_seq },
		 { .number = proof->last.seq });
	page_fact(page, "Last hash (BLAKE2b)", "Último hash (BLAKE2b)");
	digest_write(page, &proof->last.hash);
	trust_write(page, trust, proof);
	page_fact(page, "Records removed by retention", "Registros removidos pela retenção");
	PAGE_ADD(page, "{number}", { .number = proof->pruned });
	page_fact(page, "Events counted but not recorded", "Eventos contados e não registrados");
	PAGE_ADD(page, "{number}", { .number = findings->lost });
	page_table_end(page);
	tally_write(page, findings, TALLY_GAPS);
}

static void report_write(struct page *page, const struct report_request *request,
			 const struct findings *findings, const struct verification *proof)
{
	page_begin(page);
	scope_write(page, &request->filter, findings, proof);
	summary_write(page, findings, proof);
	sandboxes_write(page, findings);
	kills_write(page, findings);
	page_say(page, "<h2>What the agents touched</h2>", "<h2>O que os agentes acessaram</h2>");
	for (enum tally_kind kind = TALLY_LABELS; kind <= TALLY_DESTINATIONS; kind++)
		tally_write(page, findings, kind);
	page_say(page, "<h2>Denials and interventions</h2>", "<h2>Negações e intervenções</h2>");
	for (enum tally_kind kind = TALLY_DENIALS; kind <= TALLY_ACTIONS; kind++)
		tally_write(page, findings, kind);
	controls_write(page, findings);
	integrity_write(page, &request->trust, findings, proof);
	page_end(page);
}

int report_make(const struct report_request *request, struct error *err, struct buffer *out, bool *ret_whole)
{
	__attribute__((cleanup(findings_free))) struct findings findings = { 0 };
	struct verification proof;

	/* In this order, all that a live record gave the findings is verified too. */
	int r = findings_gather(request->dir, &request->filter, err, &findings);
	if (r < 0)
		return r;
	if (request->filter.sandbox && !findings.selected_any)
		return error_say(err, -ENOENT, "the record has no sandbox \"%s\"", request->filter.sandbox);
	r = audit_verify(request->dir, &request->trust, err, &proof);
	if (r < 0)
		return r;

	report_write(&(struct page){ out, request->language }, request, &findings, &proof);
	*ret_whole = !proof.fault_count;
	return out->failed ? error_set(err, -ENOMEM, "cannot make the report") : 0;
}
