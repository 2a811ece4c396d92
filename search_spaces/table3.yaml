# SMTAFormer's Table 3: encoders for static features, continuous channels and discrete channels.
name: table3
model: {fusion: concat, layers: 1, width: 32}
train: {lr: 1e-3, batch_size: 32, max_epochs: 150, patience: 10}
folds: 5
reference: dnn_lstm_lstm # each other variant is compared with this one
variants:
  dnn_lstm_cnn:
    display_name: DNN/LSTM/CNN
    model: {static: dnn, continuous: lstm, discrete: cnn}
    published: {accuracy: 0.810, macro_precision: 0.589, macro_recall: 0.630, auc: 0.670}
  mcn_lstm_cnn:
    display_name: MCN/LSTM/CNN
    model: {static: mcn, continuous: lstm, discrete: cnn}
    published: {accuracy: 0.802, macro_precision: 0.580, macro_recall: 0.618, auc: 0.651}
  mcnl_lstm_cnn:
    display_name: MCNL/LSTM/CNN
    model: {static: mcnl, continuous: lstm, discrete: cnn}
    published: {accuracy: 0.811, macro_precision: 0.591, macro_recall: 0.635, auc: 0.668}
  mcnl_gru_cnn:
    display_name: MCNL/GRU/CNN
    model: {static: mcnl, continuous: gru, discrete: cnn}
    published: {accuracy: 0.807, macro_precision: 0.587, macro_recall: 0.632, auc: 0.666}
  dnn_lstm_lstm:
    display_name: DNN/LSTM/LSTM
    model: {static: dnn, continuous: lstm, discrete: lstm}
    published: {accuracy: 0.799, macro_precision: 0.592, macro_recall: 0.653, auc: 0.682}
demo: {stays: 800, train.max_epochs: 12}
