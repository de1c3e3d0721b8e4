<?php

/**
 * Summarises an English article.
 *
 *     summary.php [FILE]
 */

declare(strict_types=1);

use Talario\Pretrained\TextGenerator;

$sample = <<<'TEXT'
    The town library will stay open until midnight from next month, the council said on Tuesday. Students had asked for
    longer hours, because the university's reading rooms close at eight. Two more librarians will be hired, and the café
    on the ground floor will also close later. The council will review the new hours after a year.
    TEXT;
$article = array_key_exists(1, $argv) ? (string) file_get_contents($argv[1]) : $sample;

// T5 is told its task at the start of the prompt. facebook/bart-large-cnn is larger and better, and needs no prefix.
$generator = TextGenerator::load('google-t5/t5-small');
echo $generator->generate("summarize: {$article}", numBeams: 4, noRepeatNgramSize: 3, minNewTokens: 20), "\n";
