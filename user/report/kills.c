/* The report's account of each kill: a timeline and, for an incident, the draft of its record. */
#include "report/kills.h"

#include "base/cleanup.h"
#include "base/when.h"

/* A run's kept lines, taken apart. */
struct story {
	const struct run *run;
	struct record first;
	struct record trip;
	struct record end;
	struct record order; /* an operator's kill */
	struct buffer steps; /* of struct record, in order */
};

void target_write(struct page *page, const struct record *record)
{
	const struct span *fields = record->fields;

	if (fields[FIELD_HOST].length)
		PAGE_ADD(page, "{code} ({code})", { fields[FIELD_HOST] }, { fields[FIELD_TARGET] });
	else if (fields[FIELD_TO].length)
		PAGE_ADD(page, "{code} → {code}", { fields[FIELD_TARGET] }, { fields[FIELD_TO] });
	else
		PAGE_ADD(page, "{code}", { fields[FIELD_TARGET] });
}

void action_write(struct page *page, const struct record *record)
{
	if (record_is(record, "policy"))
		page_say(page, "change of policy", "troca de política");
	else
		page_word(page, record_get(record, "action"));
	PAGE_SAY(page, ", by {text} (uid {text})", ", por {text} (uid {text})",
		 { record_get(record, "caller") }, { record_get(record, "caller_uid") });
	if (span_is(record_get(record, "via"), "dashboard"))
		page_say(page, ", on the dashboard", ", pelo painel");
}

static void step_add(struct story *story, const struct record *record)
{
	if (record->seq)
		buffer_add(&story->steps, record, sizeof(*record));
}

static int step_compare(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return (a->seq > b->seq) - (a->seq < b->seq);
}

static void story_read(struct story *story, const struct run *run)
{
	struct record record;

	*story = (struct story){ run, line_record(&run->first), line_record(&run->trip),
				 line_record(&run->end) };
	step_add(story, &story->trip);
	step_add(story, &story->end);
	for (size_t i = 0; i < TIMELINE_EVENTS; i++) {
		record = line_record(&run->recent[i]);
		step_add(story, &record);
	}
	for (const char *line = buffer_text(&run->moments), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		if (!record_parse(line, end - line, &record))
			continue;
		step_add(story, &record);
		if (!story->order.seq && span_is(record_get(&record, "action"), "kill"))
			story->order = record;
	}
	if (story->steps.length)
		qsort(story->steps.data, story->steps.length / sizeof(record), sizeof(record), step_compare);
}

static void event_write(struct page *page, const struct record *record)
{
	const struct span *fields = record->fields;

	page_word(page, fields[FIELD_OP]);
	page_add(page, ": ");
	target_write(page, record);
	if (record_get(record, "label").length)
		PAGE_ADD(page, " ({text})", { record_get(record, "label") });
	if (record_weight(record) > 1)
		PAGE_ADD(page, " × {number}", { .number = record_weight(record) });
	if (fields[FIELD_RULE].length && !span_is(fields[FIELD_VERDICT], "allow"))
		PAGE_SAY(page, "<br>rule {code}", "<br>regra {code}", { fields[FIELD_RULE] });
	PAGE_ADD(page, "<td>{code}<td>", { fields[FIELD_EXE] });
	page_word(page, fields[FIELD_VERDICT]);
}

static void note_write(struct page *page, const struct record *record)
{
	if (record_is(record, "start")) {
		PAGE_SAY(page, "started by {text}: {code}", "iniciado por {text}: {code}",
			 { record_get(record, "caller") },
			 { record_get(record, record_get(record, "command").length ? "command" : "cgroup") });
	} else if (record_is(record, "end")) {
		page_say(page, "end: ", "fim: ");
		page_word(page, record_get(record, "reason"));
	} else if (record_is(record, "lost")) {
		PAGE_SAY(page, "events not recorded: {text}", "eventos não registrados: {text}",
			 { record->fields[FIELD_COUNT] });
	} else if (record_is(record, "action") || record_is(record, "policy")) {
		action_write(page, record);
	} else {
		page_word(page, record->fields[FIELD_TYPE]);
	}
	page_add(page, "<td><td>");
}

static void timeline_write(struct page *page, const struct story *story)
{
	const struct record *steps = (const struct record *)story->steps.data;
	uint64_t day = story->run->killed_ns / NS_PER_DAY;

	page_table(page, "timeline", "Time|Record|What happened|Program|Verdict",
		   "Hora|Registro|O que ocorreu|Programa|Decisão");
	for (size_t i = 0; i < story->steps.length / sizeof(*steps); i++) {
		const struct record *step = &steps[i];
		uint64_t time_ns = record_time_ns(step);

		page_add(page, step->seq == story->trip.seq || step->seq == story->order.seq
				       ? "\n<tr class=\"kill\">"
				       : "\n<tr>");
		PAGE_ADD(page,
			 time_ns / NS_PER_DAY == day ? "<td>{clock}<td>{text}<td>"
						     : "<td>{time}<td>{text}<td>",
			 { .number = time_ns }, { step->fields[FIELD_SEQ] });
		(record_is(step, "event") ? event_write : note_write)(page, step);
	}
	page_table_end(page);
	if (story->run->events > TIMELINE_EVENTS)
		PAGE_SAY(page,
			 "<p class=\"note\">Of its {number} ordinary event records, the last {number} are "
			 "shown.",
			 "<p class=\"note\">Dos {number} registros de eventos comuns, aparecem os últimos "
			 "{number}.",
			 { .number = story->run->events }, { .number = TIMELINE_EVENTS });
}

/* Writes the members of a JSON array that is not yet closed. */
static void list_write(struct page *page, const struct buffer *list)
{
	auto_buffer struct buffer closed = { 0 };
	const char *template = "{code}";

	buffer_add_format(&closed, "%s]", buffer_text(list));
	for (struct span rest = { closed.data, closed.length }, word; span_next(&rest, NULL, &word);
	     template = ", {code}")
		PAGE_ADD(page, template, { word });
}

static void cause_write(struct page *page, const struct story *story)
{
	const struct span *trip = story->trip.fields;
	struct span violation = record_get(&story->end, "violation");
	struct span op = story->trip.seq ? trip[FIELD_OP] : span_get(violation, "op");

	if (op.length) {
		struct span line = story->trip.seq ? story->trip.line : violation;

		PAGE_SAY(page,
			 "At {time} UTC the program {code} (pid {text}) broke the rule {code} with this "
			 "operation: ",
			 "Em {time} UTC, o programa {code} (pid {text}) violou a regra {code} com esta "
			 "operação: ",
			 { .number = story->run->killed_ns }, { span_get(line, "exe") },
			 { span_get(line, "pid") }, { span_get(line, "rule") });
		page_word(page, op);
		PAGE_ADD(page, ", {code}.", { span_get(line, "target") });
	} else if (story->order.seq) {
		PAGE_SAY(page, "At {time} UTC the operator {text} ordered it killed.",
			 "Em {time} UTC, o operador {text} ordenou a sua interrupção.",
			 { .number = record_time_ns(&story->order) },
			 { record_get(&story->order, "caller") });
	} else {
		PAGE_SAY(page, "At {time} UTC it was killed.", "Em {time} UTC, ele foi interrompido.",
			 { .number = story->run->killed_ns });
	}
}

static void circumstances_write(struct page *page, const struct story *story)
{
	const struct record *first = &story->first;

	page_fact(page, "II. General description of the circumstances",
		  "II – Descrição geral das circunstâncias");
	PAGE_SAY(page, "An agent ran in the sandbox {text}", "Um agente era executado no sandbox {text}",
		 { first->fields[FIELD_SANDBOX] });
	if (record_is(first, "start"))
		PAGE_SAY(page, ", started at {time} UTC by {text}", ", iniciado em {time} UTC por {text}",
			 { .number = record_time_ns(first) }, { record_get(first, "caller") });
	if (record_get(first, "command").length)
		PAGE_SAY(page, " with the command {code}", " com o comando {code}",
			 { record_get(first, "command") });
	page_add(page, ". ");
	cause_write(page, story);
	page_blank(page, "what the agent was for, and why it acted so.",
		   "a finalidade do agente e a causa do seu comportamento.");
}

static void categories_write(struct page *page, const struct run *run)
{
	page_fact(page, "III. Nature and category of the data affected",
		  "III – Natureza e categoria dos dados afetados");
	if (!run->categories.length) {
		page_say(page,
			 "The record shows no file with a data label opened. Files without one may still "
			 "hold personal "
			 "data.",
			 "O registro não mostra abertura de arquivo com rótulo de dados. Arquivos sem rótulo "
			 "também podem "
			 "conter dados pessoais.");
	} else {
		page_say(page, "The agent opened data with these labels: ",
			 "O agente abriu dados com estes rótulos: ");
		list_write(page, &run->categories);
		if (run->reached.length)
			page_say(page, ". After that it reached: ", ". Depois disso, alcançou: ");
		else
			page_say(page, ". The record shows no new destination reached after that",
				 ". O registro não mostra nenhum novo destino alcançado depois disso");
		list_write(page, &run->reached);
		page_add(page, run->reached_more ? ", …" : ".");
	}
	page_blank(page,
		   "whether these are personal data, and whether any are sensitive personal data (LGPD art. "
		   "5, II).",
		   "se são dados pessoais e se há dados pessoais sensíveis (LGPD, art. 5º, II).");
}

static void measures_write(struct page *page, const struct story *story)
{
	uint64_t kill_us = span_number(record_get(&story->end, "kill_us"));

	page_fact(page, "VI. Measures to correct and mitigate", "VI – Medidas de correção e mitigação");
	if (story->trip.seq && !span_is(story->trip.fields[FIELD_OP], "limit"))
		page_say(page,
			 "The operation was refused, and the sandbox was barred from opening files, starting "
			 "programs and "
			 "using the network. ",
			 "A operação foi recusada, e o sandbox ficou impedido de abrir arquivos, iniciar "
			 "programas e usar a rede. ");
	if (!story->end.seq)
		page_say(page, "The record does not show the end of its processes.",
			 "O registro não mostra o fim dos seus processos.");
	else if (kill_us)
		PAGE_SAY(page, "All its processes were ended within {number} ms.",
			 "Todos os seus processos foram encerrados em até {number} ms.",
			 { .number = (kill_us + 999) / 1000 });
	else
		PAGE_SAY(page, "All its processes were ended by {time} UTC.",
			 "Todos os seus processos foram encerrados até {time} UTC.",
			 { .number = record_time_ns(&story->end) });
	page_blank(page, "any further measures.", "outras medidas adotadas.");
}

/* The eight items of art. 10, § 1, in its order. */
static void draft_write(struct page *page, const struct story *story, uint64_t number)
{
	PAGE_SAY(page,
		 "<section class=\"draft\"><h4>Draft incident record for kill {number} (ANPD Resolution "
		 "15/2024, art. 10, § 1)</h4>",
		 "<section class=\"draft\"><h4>Minuta de registro de incidente da interrupção {number} "
		 "(Resolução CD/ANPD nº 15/2024, art. 10, § 1º)</h4>",
		 { .number = number });
	page_add(page, "<table class=\"facts\">");
	page_fact(page, "I. Date the incident became known", "I – Data de conhecimento do incidente");
	PAGE_SAY(page, "Recorded by cordon at {time} UTC.", "Registrado pelo cordon em {time} UTC.",
		 { .number = story->run->killed_ns });
	page_blank(page, "when the controller learned of it.", "quando o controlador tomou conhecimento.");
	circumstances_write(page, story);
	categories_write(page, story->run);
	page_fact(page, "IV. Number of data subjects affected", "IV – Número de titulares afetados");
	page_blank(page, "how many people the data are about. The record names only files.",
		   "a quantas pessoas os dados se referem. O registro identifica apenas arquivos.");
	page_fact(page, "V. Assessment of the risk and possible harm",
		  "V – Avaliação do risco e possíveis danos aos titulares");
	page_blank(page, "whether there may be relevant risk or harm to data subjects, and why.",
		   "se pode haver risco ou dano relevante aos titulares, e por quê.");
	measures_write(page, story);
	page_fact(page, "VII. Form and content of the notice", "VII – Forma e conteúdo da comunicação");
	page_blank(page, "how and what the ANPD and the data subjects were told, if they were.",
		   "como e o que foi comunicado à ANPD e aos titulares, se foi o caso.");
	page_fact(page, "VIII. Reasons for giving no notice", "VIII – Motivos da ausência de comunicação");
	page_blank(page, "why they were not told, if they were not.",
		   "por que não houve comunicação, se foi o caso.");
	page_add(page, "</table></section>\n");
}

/* A sandbox that only ran out of time, or lost its launcher, is no incident. */
static bool is_incident(const struct story *story)
{
	struct span reason = record_get(&story->end, "reason");

	return !story->end.seq || span_is(reason, "violation") || span_is(reason, "operator");
}

static void kill_write(struct page *page, const struct run *run, uint64_t number)
{
	struct story story;

	story_read(&story, run);
	PAGE_SAY(page, "<h3>Kill {number}: {text}, {time}</h3>",
		 "<h3>Interrupção {number}: {text}, {time}</h3>", { .number = number },
		 { story.first.fields[FIELD_SANDBOX] }, { .number = run->killed_ns });
	PAGE_ADD(page, "<p class=\"note lead\">id {code}", { story.first.fields[FIELD_SANDBOX_ID] });
	if (story.first.fields[FIELD_LABELS].length)
		PAGE_ADD(page, " · {code}", { story.first.fields[FIELD_LABELS] });
	page_add(page, "</p>");
	timeline_write(page, &story);
	if (is_incident(&story))
		draft_write(page, &story, number);
	page->out->failed |= story.steps.failed;
	buffer_free(&story.steps);
}

void kills_write(struct page *page, const struct findings *findings)
{
	const struct run *run;
	uint64_t number = 0;

	page_say(page, "<h2>Kills and incidents</h2>", "<h2>Interrupções e incidentes</h2>");
	if (!findings->kill_count) {
		page_say(page, "<p>No sandbox was killed.", "<p>Nenhum sandbox foi interrompido.");
		return;
	}
	page_say(page,
		 "<p class=\"note\">Each kill for a violation or by an operator comes with a draft incident "
		 "record. The "
		 "controller decides whether it is a security incident involving personal data. If so, its "
		 "record must be "
		 "kept for at least five years, even when nobody is notified. The marked spaces can be typed "
		 "into before "
		 "printing.",
		 "<p class=\"note\">Cada interrupção por violação ou por operador traz uma minuta de "
		 "registro de incidente. "
		 "Cabe ao controlador decidir se houve incidente de segurança com dados pessoais. Nesse "
		 "caso, o registro deve "
		 "ser mantido por no mínimo cinco anos, ainda que não haja comunicação. Os espaços marcados "
		 "aceitam digitação "
		 "antes da impressão.");
	TAILQ_FOREACH (run, &findings->runs, link)
		if (run->told)
			kill_write(page, run, ++number);
	if (number < findings->kill_count)
		PAGE_SAY(page,
			 "<p class=\"bad\">Further kills, not shown: {number}. Ask for a shorter period.",
			 "<p class=\"bad\">Outras interrupções, não exibidas: {number}. Solicite um período "
			 "menor.",
			 { .number = findings->kill_count - number });
}
