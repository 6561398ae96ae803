/*
 * conversion.c
 *	  From a value of a load's source to the one that the target stores.
 *
 * That is what INSERT would make of it.  A string that INSERT would refuse for its type
 * alone goes through the type's input function instead, as in COPY.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dedup/load.h"

/* As much of a value as COPY shows in an error. */
#define MAX_SHOWN_BYTES 100

struct BloomConversion
{
	Form_pg_attribute given;
	Form_pg_attribute column;
	ExprState *cast; /* to the column's type, or to text for the input function */

	bool uses_input;
	FmgrInfo input;
	Oid input_parameter;
};

bool
bloom_needs_conversion(Form_pg_attribute given, Form_pg_attribute column)
{
	return given->atttypid != column->atttypid ||
		   (column->atttypmod >= 0 && given->atttypmod != column->atttypmod);
}

/* The assignment cast of the expression context's CASE value, or NULL if there is none.
 */
static ExprState *
cast_to(Form_pg_attribute given, Oid type, int32 typmod)
{
	CaseTestExpr *value = makeNode(CaseTestExpr);
	Node *cast;

	value->typeId = given->atttypid;
	value->typeMod = given->atttypmod;
	value->collation = given->attcollation;
	cast = coerce_to_target_type(NULL, (Node *) value, given->atttypid, type, typmod,
								 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (cast == NULL)
		return NULL;
	assign_expr_collations(NULL, cast);
	return ExecInitExpr((Expr *) cast, NULL);
}

/* Whether INSERT takes the given column for the other. */
bool
bloom_insert_converts(Form_pg_attribute given, Form_pg_attribute column)
{
	return can_coerce_type(1, &given->atttypid, &column->atttypid, COERCION_ASSIGNMENT);
}

BloomConversion *
bloom_conversion_create(Form_pg_attribute given, Form_pg_attribute column)
{
	BloomConversion *conversion = palloc0(sizeof(BloomConversion));
	Oid input;

	conversion->given = given;
	conversion->column = column;
	conversion->cast = cast_to(given, column->atttypid, column->atttypmod);
	if (conversion->cast)
		return conversion;

	if (TypeCategory(given->atttypid) != TYPCATEGORY_STRING)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg(
				"column \"%s\" is of type %s in the target but of type %s in the source",
				NameStr(column->attname), format_type_be(column->atttypid),
				format_type_be(given->atttypid)),
			errhint("Load through a view that casts the column."));
	conversion->cast = cast_to(given, TEXTOID, -1);
	conversion->uses_input = true;
	getTypeInputInfo(column->atttypid, &input, &conversion->input_parameter);
	fmgr_info(input, &conversion->input);
	return conversion;
}

/* The result is in the current memory context. */
NullableDatum
bloom_convert(BloomConversion *conversion, NullableDatum value, ExprContext *econtext)
{
	econtext->caseValue_datum = value.value;
	econtext->caseValue_isNull = value.isnull;
	value.value = ExecEvalExpr(conversion->cast, econtext, &value.isnull);

	/* A domain checks a NULL too. */
	if (conversion->uses_input)
		value.value = InputFunctionCall(
			&conversion->input, value.isnull ? NULL : TextDatumGetCString(value.value),
			conversion->input_parameter, conversion->column->atttypmod);
	return value;
}

static char *
shown_value(Oid type, NullableDatum value)
{
	Oid output;
	bool is_varlena;
	char *text;
	int length;

	if (value.isnull)
		return "a null value";
	getTypeOutputInfo(type, &output, &is_varlena);
	text = OidOutputFunctionCall(output, value.value);
	length = pg_mbcliplen(text, (int) strlen(text), MAX_SHOWN_BYTES);
	return psprintf("value \"%.*s%s\"", length, text, text[length] ? "..." : "");
}

/* Adds the column and the value to an error that converting that value has raised. */
void
bloom_explain_failure(ErrorData *error, const BloomConversion *conversion,
					  NullableDatum value)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	if (category != ERRCODE_DATA_EXCEPTION &&
		category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		return;
	error->column_name = NameStr(conversion->column->attname);
	error->message = psprintf("could not load %s into column \"%s\": %s",
							  shown_value(conversion->given->atttypid, value),
							  error->column_name, error->message);
}
