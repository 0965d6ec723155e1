# Writes OUTPUT, the C table of every file under FOLDER that sync/server/web_files.h declares.

file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*)
set(arrays "")
set(rows "")
foreach(name ${names})
  string(MAKE_C_IDENTIFIER "file_${name}" array)
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${array}[] = {\n${bytes}0};\n")
  string(APPEND rows "    {\"${name}\", (const char *)${array}, sizeof ${array} - 1},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"sync/server/web_files.h\"\n\n${arrays}\n"
                     "const web_file WEB_FILES[] = {\n${rows}    {0}};\n")
