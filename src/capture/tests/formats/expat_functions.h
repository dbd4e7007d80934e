/* What is used of Expat. The static program has to link these in. */
#pragma once

/* clang-format off */
#define EXPAT_FUNCTIONS(each)                \
	each(XML_ParserCreate)               \
	each(XML_ParserFree)                 \
	each(XML_SetUserData)                \
	each(XML_SetElementHandler)          \
	each(XML_SetStartDoctypeDeclHandler) \
	each(XML_SetUnknownEncodingHandler)  \
	each(XML_Parse)                      \
	each(XML_StopParser)                 \
	each(XML_GetErrorCode)               \
	each(XML_ErrorString)                \
	each(XML_GetCurrentLineNumber)
/* clang-format on */
