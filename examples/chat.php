<?php

/**
 * A conversation at the terminal, with each answer shown as it is made. Ctrl-D ends it.
 *
 *     chat.php [REPOSITORY]
 */

declare(strict_types=1);

use Talario\Pretrained\TextGenerator;

$generator = TextGenerator::load($argv[1] ?? 'HuggingFaceTB/SmolLM2-135M-Instruct');
$messages = [];

echo '> ';
for ($line = fgets(STDIN); $line !== false; $line = fgets(STDIN)) {
    $messages[] = ['role' => 'user', 'content' => trim($line)];
    $answer = '';
    foreach ($generator->stream($messages, temperature: 0.3, topP: 0.9) as $piece) {
        echo $piece;
        $answer .= $piece;
    }
    $messages[] = ['role' => 'assistant', 'content' => $answer];
    echo "\n\n> ";
}
echo "\n";
