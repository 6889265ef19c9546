mcufarm_firmware(fuzzing_planted BOARD stm32f4_discovery SOURCES planted.c port.c)
mcufarm_firmware(fuzzing_fixed BOARD stm32f4_discovery SOURCES planted.c port.c DEFINES FIXED=1)
mcufarm_firmware(fuzzing_styles BOARD stm32f4_discovery CORE m4 SOURCES styles.c port.c)
mcufarm_firmware(fuzzing_feeds BOARD stm32f4_discovery SOURCES feeds.c port.c)
mcufarm_firmware(fuzzing_dialogue BOARD stm32f4_discovery SOURCES dialogue.c port.c)

mcufarm_test(fuzzing SOURCES test_fuzzing.c LIBRARIES test_farm PROGRAMS mcufarm-broker
             FIRMWARE obedient fuzzing_planted fuzzing_fixed fuzzing_styles fuzzing_feeds
                      fuzzing_dialogue)
