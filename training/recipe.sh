#!/usr/bin/env bash
# Trains the shipped checkpoints. Usage, from the repository's root: training/recipe.sh SETS
# docs/training.md gives the layout of SETS.
set -euo pipefail
sets=${1:?usage: training/recipe.sh SETS}
PATH=$PWD/.venv/bin:$PATH
ladders=training/ladders
verdicts=training/verdicts
edits=training/edits
shipped=model/checkpoints

mkdir -p data
for attribute in sentiment formality toxicity; do
    python -m training.open_sets $attribute "$sets" > data/$attribute-open.jsonl
done
sed -n '24494,31000p' data/sentiment-open.jsonl > data/sentiment-pairs.jsonl  # CEBaB's pairs and the first of IMDb's
sed -n '1,31000p' data/sentiment-open.jsonl > data/sentiment-some.jsonl  # those and the rated text

ctvae train $ladders/sentiment/{clauses,core,facts,local_fine,local_implied,products,tone}.jsonl data/sentiment-open.jsonl \
    --attribute sentiment --out runs/sentiment --scorer-steps 2600 --editor-steps 900
ctvae train $ladders/sentiment/{clauses,core,facts,local_fine,local_implied,notices,plain_reviews,products,tone}.jsonl \
    data/sentiment-pairs.jsonl \
    --attribute sentiment --out runs/sentiment2 --init runs/sentiment --seed 1 --editor-steps 2100
ctvae train $ladders/sentiment data/sentiment-some.jsonl --verdicts=$verdicts/sentiment/{news,notices,products,reviews}.jsonl \
    --attribute sentiment --out runs/sentiment3 --init runs/sentiment2 --seed 2 --rescore-steps 600 --editor-steps 750
cat $ladders/sentiment/*.jsonl | sed -n '1~7p' > data/sentiment-ladders.jsonl
sed -n '1~10p' data/sentiment-pairs.jsonl > data/sentiment-few-pairs.jsonl
ctvae train data/sentiment-{ladders,few-pairs}.jsonl --verdicts=$verdicts/sentiment/{alerts,opinions,results,support}.jsonl \
    --attribute sentiment --out runs/sentiment4 --init runs/sentiment3 --seed 3 --editor-steps 280
{
    cat $ladders/sentiment/core.jsonl
    cat $ladders/sentiment/{local_fine,local_implied,plain_reviews,products}.jsonl | sed -n '1~2p'
} > data/sentiment-reviews.jsonl
sed -n '1~2p' data/sentiment-pairs.jsonl > data/sentiment-half-pairs.jsonl
ctvae train data/sentiment-{reviews,half-pairs}.jsonl --verdicts=$edits/sentiment/{mixed,reviews}.jsonl --verdict-share 0.25 \
    --attribute sentiment --out runs/sentiment5 --init runs/sentiment4 --seed 4 --editor-steps 800
{
    cat $ladders/sentiment/core.jsonl
    cat $ladders/sentiment/{clauses,evidence,facts,local_fine,local_implied,news,notices,plain_reviews,products,tone}.jsonl |
        sed -n '1~10p'
    sed -n '2~4p' data/sentiment-pairs.jsonl
    sed -n '1~2p;24493q' data/sentiment-open.jsonl
} > data/sentiment-mix.jsonl
ctvae train data/sentiment-mix.jsonl --verdicts=$edits/sentiment/{local,reports,short,worlds}.jsonl \
    --verdicts=$verdicts/sentiment/{alerts,news,opinions,results,reviews,support}.jsonl --verdict-share 0.7 \
    --attribute sentiment --out runs/sentiment6 --init runs/sentiment5 --seed 5 --rescore-steps 500 --editor-steps 1150
python -m training.blend runs/sentiment4 runs/sentiment6 runs/sentiment7
{
    cat $ladders/sentiment/core.jsonl
    cat $ladders/sentiment/{local_fine,local_implied,plain_reviews,products}.jsonl | sed -n '2~4p'
    sed -n '4~4p' data/sentiment-pairs.jsonl
} > data/sentiment-last.jsonl
ctvae train data/sentiment-last.jsonl --verdicts=$edits/sentiment/{evidence,frames}.jsonl --verdicts=$verdicts/sentiment/faults.jsonl \
    --attribute sentiment --out runs/sentiment8 --init runs/sentiment7 --seed 6 --editor-steps 1000
python -m training.blend runs/sentiment7 runs/sentiment8 runs/sentiment9
ctvae train-reviewer runs/sentiment9 $verdicts/sentiment/{alerts,news,notices,opinions,products,results,reviews,support}.jsonl \
    $edits/sentiment/{local,mixed,reports,reviews,short,worlds}.jsonl --out runs/sentiment10 --steps 800
ctvae train-reviewer runs/sentiment10 $verdicts/sentiment/faults.jsonl --out runs/sentiment11 --steps 320
ctvae train-reviewer runs/sentiment11 $verdicts/sentiment/{faults,everyday}.jsonl --out $shipped/sentiment --steps 600 --seed 1

ctvae train $ladders/formality/core.jsonl data/formality-open.jsonl \
    --attribute formality --out runs/formality --scorer-steps 1000 --vae-steps 1000 --editor-steps 600
ctvae train $ladders/formality/{core,forum,messages}.jsonl \
    --attribute formality --out runs/formality2 --init runs/formality --seed 1 --editor-steps 1100
ctvae train $ladders/formality --verdicts=$verdicts/formality/{informal,mixed,standard}.jsonl \
    --attribute formality --out runs/formality3 --init runs/formality2 --seed 2 --editor-steps 480
cat $ladders/formality/*.jsonl | sed -n '1~3p' > data/formality-ladders.jsonl
sed -n '1~2p' data/formality-open.jsonl > data/formality-rated.jsonl
ctvae train data/formality-{ladders,rated}.jsonl --verdicts=$edits/formality/{idioms,plain,untidy}.jsonl \
    --verdicts=$verdicts/formality/{chat,news,service}.jsonl --verdict-share 0.9 \
    --attribute formality --out runs/formality4 --init runs/formality3 --seed 3 --rescore-steps 800 --editor-steps 900
sed -n '1~2p' $ladders/formality/core.jsonl > data/formality-mix.jsonl
ctvae train data/formality-mix.jsonl --verdicts=$edits/formality/{casual,official,registers,short}.jsonl \
    --verdicts=$verdicts/formality/{informal,mixed}.jsonl --verdict-share 0.87 \
    --attribute formality --out runs/formality5 --init runs/formality4 --seed 4 --editor-steps 860
python -m training.blend runs/formality3 runs/formality5 runs/formality6
cat $ladders/formality/*.jsonl | sed -n '2~3p' > data/formality-other-ladders.jsonl
ctvae train data/formality-other-ladders.jsonl --verdicts=$edits/formality/{lowered,raised,registers,short}.jsonl \
    --verdicts=$verdicts/formality/faults.jsonl --verdict-share 0.88 \
    --attribute formality --out runs/formality7 --init runs/formality6 --seed 5 --editor-steps 850
python -m training.blend runs/formality6 runs/formality7 runs/formality8
ctvae train-reviewer runs/formality8 $verdicts/formality/{chat,informal,mixed,news,service,standard}.jsonl \
    $edits/formality/{casual,idioms,official,plain,registers,short,untidy}.jsonl --out runs/formality9 --steps 600
ctvae train-reviewer runs/formality9 $verdicts/formality/{faults,everyday}.jsonl --out $shipped/formality --steps 480

ctvae train $ladders/toxicity/{core,threads}.jsonl data/toxicity-open.jsonl \
    --attribute toxicity --out runs/toxicity --scorer-steps 900 --vae-steps 600 --editor-steps 900
ctvae train $ladders/toxicity data/toxicity-open.jsonl --verdicts $verdicts/toxicity/comments.jsonl \
    --attribute toxicity --out runs/toxicity2 --init runs/toxicity --seed 2 --rescore-steps 300 --editor-steps 300
cat $ladders/toxicity/*.jsonl | sed -n '1~2p' > data/toxicity-ladders.jsonl
grep '"source"' data/toxicity-open.jsonl | sed -n '1~12p' > data/toxicity-pairs.jsonl
ctvae train data/toxicity-{ladders,pairs}.jsonl --verdicts=$verdicts/toxicity/{complaints,news,notices}.jsonl \
    --attribute toxicity --out runs/toxicity3 --init runs/toxicity2 --seed 3 --editor-steps 190
cat $ladders/toxicity/*.jsonl | sed -n '2~2p' > data/toxicity-other-ladders.jsonl
grep '"source"' data/toxicity-open.jsonl | sed -n '2~4p' > data/toxicity-more-pairs.jsonl
grep '"source"' data/toxicity-open.jsonl | sed -n '3~4p' > data/toxicity-last-pairs.jsonl
ctvae train data/toxicity-{other-ladders,more-pairs}.jsonl --verdicts=$edits/toxicity/{messages,public,short}.jsonl \
    --attribute toxicity --out runs/toxicity4 --init runs/toxicity3 --seed 4 --editor-steps 600
ctvae train data/toxicity-{ladders,last-pairs}.jsonl --verdicts=$edits/toxicity/{requests,sneers}.jsonl \
    --verdicts=$verdicts/toxicity/faults.jsonl --verdict-share 0.75 \
    --attribute toxicity --out runs/toxicity5 --init runs/toxicity4 --seed 5 --editor-steps 520
ctvae train data/toxicity-{ladders,last-pairs}.jsonl --verdicts=$verdicts/toxicity/{everyday,rude}.jsonl \
    --attribute toxicity --out runs/toxicity6 --init runs/toxicity5 --seed 6 --editor-steps 230
python -m training.blend runs/toxicity3 runs/toxicity6 runs/toxicity7
head -n 1125 $verdicts/toxicity/faults.jsonl > data/toxicity-faults.jsonl
ctvae train-reviewer runs/toxicity7 $verdicts/toxicity/{comments,complaints,news,notices}.jsonl \
    $edits/toxicity/{requests,sneers}.jsonl data/toxicity-faults.jsonl --out runs/toxicity8 --steps 550
ctvae train-reviewer runs/toxicity8 $verdicts/toxicity/{faults,everyday,rude}.jsonl --out runs/toxicity9 --steps 480 --seed 1
# ParaDetox's rows alternate, so this keeps only its toxic side. The round on toxicity-mostly-civil.jsonl restores the other.
grep -v '"source"' data/toxicity-open.jsonl | sed -n '1~2p' > data/toxicity-rated.jsonl
for _ in {1..16}; do cat training/rated/toxicity.jsonl; done > data/toxicity-civil.jsonl
graded=(--verdicts="$edits"/toxicity/{barbs,messages,public,requests,short,sneers}.jsonl
    --verdicts="$verdicts"/toxicity/{everyday,faults,rude}.jsonl)
ctvae train $ladders/toxicity data/toxicity-rated.jsonl "${graded[@]}" \
    --attribute toxicity --out runs/toxicity10 --init runs/toxicity9 --seed 7 --rescore-steps 1700 --editor-steps 0
ctvae train $ladders/toxicity data/toxicity-{rated,civil}.jsonl "${graded[@]}" \
    --attribute toxicity --out runs/toxicity11 --init runs/toxicity10 --seed 8 --rescore-steps 280 --editor-steps 0
{
    grep -v -e '"source"' -e '\[1, 3\]' data/toxicity-open.jsonl
    grep -v '"source"' data/toxicity-open.jsonl | grep '\[1, 3\]' | sed -n '1~5p'
    cat training/rated/toxicity.jsonl{,,}
} > data/toxicity-mostly-civil.jsonl
themes=(--verdicts="$edits"/toxicity/{forum,headlines,idioms,notices,reviews,sarcasm,sport,support}.jsonl)
ctvae train $ladders/toxicity data/toxicity-mostly-civil.jsonl "${themes[@]}" \
    --attribute toxicity --out runs/toxicity12 --init runs/toxicity11 --seed 9 --rescore-steps 650 --editor-steps 0
cat $ladders/toxicity/*.jsonl | sed -n '1~12p' > data/toxicity-few-ladders.jsonl
grep '"source"' data/toxicity-open.jsonl | sed -n '4~16p' > data/toxicity-few-pairs.jsonl
sed -n '1~2p' $verdicts/toxicity/rude.jsonl > data/toxicity-rude.jsonl
ctvae train data/toxicity-few-{ladders,pairs}.jsonl "${themes[@]}" --verdicts data/toxicity-rude.jsonl --verdict-share 0.8 \
    --attribute toxicity --out runs/toxicity13 --init runs/toxicity12 --seed 10 --editor-steps 290
python -m training.blend runs/toxicity12 runs/toxicity13 $shipped/toxicity
